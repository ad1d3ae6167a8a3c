# Exit, fork, the floating-point environment and the job. Each case needs a process that has not yet used Kiln.
add_executable(process-tests exit_test.cpp float_environment_test.cpp fork_test.cpp job_test.cpp work.cpp)
target_link_libraries(process-tests PRIVATE Kiln::kiln GTest::gmock ${CMAKE_DL_LIBS})
kiln_add_device_tests(process COMMAND process-tests --gtest_brief=1)

# A std::mutex that another thread holds at a fork stays locked in the child. A GPU's driver is closed to it.
add_test(NAME process.locks WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
         COMMAND grep -rnE "std::([a-z_]*mutex|once_flag)\\b" include src --exclude=mutex.hpp --exclude=gate.cpp
                 --exclude=pool.cpp --exclude-dir=compiler --exclude-dir=cuda --exclude-dir=metal
                 --exclude-dir=opencl --exclude-dir=streams)
set_tests_properties(process.locks PROPERTIES WILL_FAIL ON)
