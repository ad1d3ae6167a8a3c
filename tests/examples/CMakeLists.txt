add_executable(lattice_boltzmann_test lattice_boltzmann_test.cpp)
target_include_directories(lattice_boltzmann_test PRIVATE "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(lattice_boltzmann_test PRIVATE Kiln::kiln GTest::gtest_main)
kiln_add_device_tests(example.lattice_boltzmann COMMAND lattice_boltzmann_test ${KILN_QUICK_TESTS})
