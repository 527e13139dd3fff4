set(MODULE_NAME LocVQA)

# Globbed, so that a new file cannot be missing from the installed copy alone.
file(GLOB_RECURSE library_scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} LocVQALib/*.py)

slicerMacroBuildScriptedModule(
  NAME ${MODULE_NAME}
  SCRIPTS ${MODULE_NAME}.py ${library_scripts}
  RESOURCES Resources/Icons/${MODULE_NAME}.svg
  WITH_GENERIC_TESTS
  )

# The engine travels as source for the installer, in a folder that Slicer's Python does not import from.
file(GLOB_RECURSE engine_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/locvqa_core/*)
list(FILTER engine_files EXCLUDE REGEX "/__pycache__/")
set(engine_scripts ${engine_files})
list(FILTER engine_scripts INCLUDE REGEX "\\.py$")
list(FILTER engine_files EXCLUDE REGEX "\\.py$")

ctkMacroCompilePythonScript(
  TARGET_NAME ${MODULE_NAME}Engine
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  SCRIPTS "${engine_scripts}"
  RESOURCES "pyproject.toml;README.md;LICENSE;${engine_files}"
  DESTINATION_DIR ${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR}/LocVQALib/installer/source
  INSTALL_DIR ${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR}/LocVQALib/installer/source
  NO_INSTALL_SUBDIR
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT ${MODULE_NAME}.py SLICER_ARGS --no-main-window)
endif()
