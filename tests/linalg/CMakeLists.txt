# The solvers of complex numbers are compiled for the host's devices alone, to spare time.
add_executable(linalg_complex complex_test.cpp)
target_link_libraries(linalg_complex PRIVATE conformance_harness ${CMAKE_DL_LIBS})
set_target_properties(linalg_complex PROPERTIES KILN_TARGETS cpu)
kiln_add_device_tests(linalg.complex COMMAND linalg_complex --gtest_brief=1 DEVICES cpu check)

# Every type at many sizes. It takes minutes, so it is built and run on request.
file(GLOB sources CONFIGURE_DEPENDS wide/*.cpp)
add_executable(kiln-linalg-wide EXCLUDE_FROM_ALL ${sources})
target_link_libraries(kiln-linalg-wide PRIVATE conformance_harness ${CMAKE_DL_LIBS})
