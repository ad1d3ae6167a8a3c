# Every C++ block of the README and the manual is compiled, and their links, their paths and the reference are checked.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/*.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS snippets.py ${pages})
execute_process(COMMAND "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/snippets.py" "${CMAKE_CURRENT_BINARY_DIR}" ${pages}
                OUTPUT_VARIABLE programs COMMAND_ERROR_IS_FATAL ANY)

set(KILN_TARGETS cpu)
# A snippet shows how to get a value, and need not go on to use it.
add_compile_options(-Wno-unused -Wno-unused-parameter)
link_libraries(Kiln::kiln $<TARGET_NAME_IF_EXISTS:Kiln::mpi> $<TARGET_NAME_IF_EXISTS:Eigen3::Eigen>)

add_library(docs OBJECT "${CMAKE_CURRENT_BINARY_DIR}/fragments.cpp")
foreach(program IN LISTS programs)
  file(STRINGS "${CMAKE_CURRENT_BINARY_DIR}/${program}.cpp" needs_mpi REGEX "patterns/mpi.hpp")
  if(needs_mpi AND NOT TARGET Kiln::mpi)
    continue()
  endif()
  add_executable(docs_${program} "${CMAKE_CURRENT_BINARY_DIR}/${program}.cpp")
  add_dependencies(docs docs_${program})
  if(program MATCHES "^readme")
    kiln_add_device_tests(docs.${program} COMMAND docs_${program} DEVICES cpu)
  endif()
endforeach()

add_test(NAME docs.links COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/links.py" ${pages})
add_test(NAME docs.paths COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/paths.py" ${pages})

# The algorithm of docs/adding-an-algorithm.md, with its test.
add_executable(docs_algorithm "${CMAKE_CURRENT_BINARY_DIR}/new/tests/conformance/runs_test.cpp")
target_include_directories(docs_algorithm PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/new/include")
target_link_libraries(docs_algorithm PRIVATE conformance_harness)
kiln_add_device_tests(docs.algorithm COMMAND docs_algorithm --gtest_brief=1 DEVICES cpu check)

find_program(KILN_DOXYGEN doxygen)
if(KILN_DOXYGEN AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_test(NAME docs.reference COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/reference.py"
                                       "${CMAKE_CURRENT_BINARY_DIR}/reference" "${CMAKE_CXX_COMPILER}")
else()
  message(STATUS "Kiln: the test of the API reference needs Doxygen and clang, so it is left out")
endif()
