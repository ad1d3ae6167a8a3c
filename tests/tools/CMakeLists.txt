add_executable(on-device on_device.cpp)
target_link_libraries(on-device PRIVATE kiln)

find_package(Python3 3.10 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME tools.layers COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/layers.py")
endif()

add_test(NAME tools.packages COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/packages.sh")

if(KILN_BUILDS_PLUGIN)
  add_test(NAME tools.compiler_options COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/compiler_options.sh" "${KILN_COMPILER}")
  add_test(NAME tools.separate_files COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/separate_files.sh" "${KILN_COMPILER}")
  add_test(NAME tools.link_step COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/link_step.sh" "${KILN_COMPILER}")
endif()

if(KILN_BUILD_BENCHMARKS)
  add_executable(harness_test harness_test.cpp)
  target_link_libraries(harness_test PRIVATE bench_harness GTest::gmock_main)
  add_test(NAME tools.bench_harness COMMAND harness_test --gtest_brief=1)
endif()
