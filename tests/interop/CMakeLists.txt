find_path(KILN_DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(NOT KILN_DLPACK_INCLUDE_DIR)
  message(STATUS "Kiln: dlpack/dlpack.h was not found, so the tests of sharing arrays are left out")
  return()
endif()

add_executable(interop_test interop_test.cpp)
target_include_directories(interop_test SYSTEM PRIVATE "${KILN_DLPACK_INCLUDE_DIR}")
target_link_libraries(interop_test PRIVATE conformance_harness)
target_precompile_headers(interop_test REUSE_FROM conformance_harness)
# These share host memory. The Python example's test shares a GPU's.
kiln_add_device_tests(interop COMMAND interop_test ${KILN_QUICK_TESTS} DEVICES cpu check)
