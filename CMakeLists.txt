cmake_minimum_required(VERSION 3.20.6...3.28 FATAL_ERROR)

project(LocVQA)

# The Extensions Index needs the three addresses. Pass them with -D when the project is published.
set(EXTENSION_HOMEPAGE "" CACHE STRING "Address of the extension's home page")
set(EXTENSION_ICONURL "" CACHE STRING "Address of the extension's icon")
set(EXTENSION_SCREENSHOTURLS "" CACHE STRING "Addresses of the extension's screenshots")
set(EXTENSION_CONTRIBUTORS "LocVQA contributors")
set(EXTENSION_DESCRIPTION "Draw a region on a scan, ask about it, and see where the model looked. Research use only.")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_README_FILE ${PROJECT_SOURCE_DIR}/README.md)
set(EXTENSION_LICENSE_FILE ${PROJECT_SOURCE_DIR}/LICENSE)

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(LocVQAExtension)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
