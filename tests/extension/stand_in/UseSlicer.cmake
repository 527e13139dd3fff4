# As in Slicer, only listed files are copied when building, and what was built is installed.
function(ctkMacroCompilePythonScript)
  cmake_parse_arguments(ARG "NO_INSTALL_SUBDIR" "TARGET_NAME;SOURCE_DIR;DESTINATION_DIR;INSTALL_DIR" "SCRIPTS;RESOURCES" ${ARGN})
  if(ARG_UNPARSED_ARGUMENTS OR NOT ARG_NO_INSTALL_SUBDIR)
    message(FATAL_ERROR "The stand-in does not know this call: ${ARGN}")
  endif()
  foreach(name IN LISTS ARG_SCRIPTS ARG_RESOURCES)
    add_custom_command(
      OUTPUT ${ARG_DESTINATION_DIR}/${name}
      DEPENDS ${ARG_SOURCE_DIR}/${name}
      COMMAND ${CMAKE_COMMAND} -E copy ${ARG_SOURCE_DIR}/${name} ${ARG_DESTINATION_DIR}/${name}
      )
    list(APPEND copies ${ARG_DESTINATION_DIR}/${name})
  endforeach()
  add_custom_target(Copy${ARG_TARGET_NAME} ALL DEPENDS ${copies})
  install(DIRECTORY ${ARG_DESTINATION_DIR}/ DESTINATION ${ARG_INSTALL_DIR})
endfunction()

function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(ARG "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  ctkMacroCompilePythonScript(
    ${ARG_UNPARSED_ARGUMENTS}
    TARGET_NAME ${ARG_NAME}
    SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}
    SCRIPTS ${ARG_SCRIPTS}
    RESOURCES ${ARG_RESOURCES}
    DESTINATION_DIR ${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR}
    INSTALL_DIR ${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR}
    NO_INSTALL_SUBDIR
    )
endfunction()
