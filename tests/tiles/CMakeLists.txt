# Tiles, beyond what conformance/tile_test.cpp has time for.
set(cases "${PROJECT_SOURCE_DIR}/tests/conformance")

# It is built without the plugin, and so can stand in for a lowering.
add_executable(amd_model_test amd_model_test.cpp)
target_include_directories(amd_model_test PRIVATE "${cases}" "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(amd_model_test PRIVATE KILN_DETAIL_MATRIX_MODEL)
target_compile_options(amd_model_test PRIVATE -O0)
target_link_libraries(amd_model_test PRIVATE kiln GTest::gtest_main)
add_test(NAME tiles.amd_model COMMAND amd_model_test --gtest_brief=1)

if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  add_test(NAME tiles.mistakes
           COMMAND Python3::Interpreter tests/language/mistakes.py "${CMAKE_CXX_COMPILER}" tests/language/tile_mistakes.cpp
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endif()

# These take minutes to compile, so they are built on request.
foreach(name wide speed)
  add_executable(kiln-tile-${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_include_directories(kiln-tile-${name} PRIVATE "${cases}")
  target_link_libraries(kiln-tile-${name} PRIVATE Kiln::kiln)
endforeach()
