if(NOT KILN_HAS_PLUGIN)
  return()
endif()

get_directory_property(llvm_tools DIRECTORY "${PROJECT_SOURCE_DIR}/src/compiler" DEFINITION LLVM_TOOLS_BINARY_DIR)
find_program(KILN_LIT lit HINTS "${llvm_tools}" REQUIRED)
add_test(NAME compiler
         COMMAND "${KILN_LIT}" --quiet --verbose --workers 1 "-Dplugin=$<TARGET_FILE:kiln_plugin>"
                 "-Dtools=${llvm_tools}" "-Doutput=${CMAKE_CURRENT_BINARY_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
