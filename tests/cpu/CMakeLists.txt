add_executable(cpu-backend-tests backend_test.cpp)
target_link_libraries(cpu-backend-tests PRIVATE Kiln::kiln GTest::gtest_main GTest::gmock)
target_include_directories(cpu-backend-tests PRIVATE "${PROJECT_SOURCE_DIR}/src")
kiln_add_device_tests(cpu-backend COMMAND cpu-backend-tests ${KILN_QUICK_TESTS} DEVICES cpu)
# More threads than processors, so that workers lose theirs in mid-launch.
set_tests_properties(cpu-backend.cpu PROPERTIES ENVIRONMENT KILN_CPU_THREADS=7)
set_target_properties(cpu-backend-tests PROPERTIES KILN_TARGETS cpu)

if(KILN_HAS_PLUGIN)
  add_executable(cpu-lowering-tests lowering_test.cpp sharing_test.cpp)
  target_link_libraries(cpu-lowering-tests PRIVATE Kiln::kiln GTest::gtest_main GTest::gmock)
  set_target_properties(cpu-lowering-tests PROPERTIES KILN_TARGETS cpu)
  kiln_add_device_tests(cpu-lowering COMMAND cpu-lowering-tests ${KILN_QUICK_TESTS} DEVICES cpu EACH_INSTRUCTION_SET)
endif()

add_executable(cpu-array-tests arrays_test.cpp blocks_test.cpp)
target_link_libraries(cpu-array-tests PRIVATE Kiln::kiln GTest::gtest_main)
set_target_properties(cpu-array-tests PROPERTIES KILN_TARGETS cpu)
kiln_add_device_tests(cpu-arrays COMMAND cpu-array-tests ${KILN_QUICK_TESTS} DEVICES cpu EACH_INSTRUCTION_SET)
