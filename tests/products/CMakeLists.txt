# It takes minutes to compile, so it is built on request.
add_executable(kiln-wide-products EXCLUDE_FROM_ALL every_type_test.cpp)
target_link_libraries(kiln-wide-products PRIVATE conformance_harness)
