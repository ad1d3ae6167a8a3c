# What `check` reports to a user, and what a debugger shows on it.

# Without the plugin, as `kiln` alone gives, a stack overflow is caught when it happens.
add_executable(stack-tests-no-plugin stack_test.cpp)
target_link_libraries(stack-tests-no-plugin PRIVATE kiln GTest::gtest_main GTest::gmock)
target_compile_options(stack-tests-no-plugin PRIVATE -O0)
kiln_add_device_tests(stack.no-plugin COMMAND stack-tests-no-plugin ${KILN_QUICK_TESTS} DEVICES cpu check)

if(NOT KILN_HAS_PLUGIN)
  return()
endif()

add_executable(check-tests bugs_test.cpp host_access_test.cpp queues_test.cpp stack_test.cpp)
target_link_libraries(check-tests PRIVATE Kiln::kiln GTest::gtest_main GTest::gmock)
target_compile_definitions(check-tests PRIVATE SOURCE_FILE="${CMAKE_CURRENT_SOURCE_DIR}/bugs_test.cpp")
target_compile_options(check-tests PRIVATE -O0)
set_target_properties(check-tests PROPERTIES KILN_TARGETS cpu)
kiln_add_device_tests(bugs COMMAND check-tests ${KILN_QUICK_TESTS} DEVICES check)
kiln_add_device_tests(stack COMMAND check-tests --gtest_brief=1 --gtest_filter=Stack.* DEVICES cpu)

add_test(NAME check.session COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/session.sh" "${KILN_COMPILER}")
set_tests_properties(check.session PROPERTIES SKIP_RETURN_CODE 77)
