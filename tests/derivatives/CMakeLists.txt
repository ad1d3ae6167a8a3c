# Derivatives of more kinds of kernel than conformance/kernel_gradient_test.cpp has time for. It is built on request.
find_package(Eigen3 REQUIRED NO_MODULE)
set(cases "${PROJECT_SOURCE_DIR}/tests/conformance")
add_executable(kiln-derivatives-wide EXCLUDE_FROM_ALL wide.cpp other_file.cpp "${cases}/harness.cpp")
target_include_directories(kiln-derivatives-wide PRIVATE "${cases}")
target_compile_definitions(kiln-derivatives-wide PRIVATE EIGEN_DONT_VECTORIZE)
target_link_libraries(kiln-derivatives-wide PRIVATE Kiln::kiln GTest::gtest_main Eigen3::Eigen)
