# What only the opencl back end has. The conformance suite does the rest.
if(NOT opencl IN_LIST KILN_TEST_DEVICES OR NOT TARGET kiln-conformance)
  return()
endif()

function(add_opencl_test name program filter)
  kiln_add_device_tests(${name} COMMAND ${program} --gtest_brief=1 "--gtest_filter=${filter}" DEVICES opencl)
  set_tests_properties(${name}.opencl PROPERTIES ENVIRONMENT "${ARGN}")
endfunction()

add_executable(opencl_build_log build_log_test.cpp)
target_link_libraries(opencl_build_log PRIVATE conformance_harness)
add_opencl_test(build_log opencl_build_log *)

add_opencl_test(soft_double kiln-conformance "*/Double.*:*/Math.Double*" KILN_OPENCL_SOFT_DOUBLE=1)

add_executable(opencl_stack stack_test.cpp)
target_link_libraries(opencl_stack PRIVATE conformance_harness)
set_target_properties(opencl_stack PROPERTIES KILN_TARGETS opencl)
add_opencl_test(stack opencl_stack *)

add_test(NAME no_driver.opencl COMMAND kiln-info)
set_tests_properties(no_driver.opencl PROPERTIES ENVIRONMENT "OCL_ICD_VENDORS=${CMAKE_CURRENT_SOURCE_DIR}"
                     PASS_REGULAR_EXPRESSION "no installed OpenCL driver has a device|libOpenCL")

# Oclgrind interprets kernels, and prints each race, stray access and divergent barrier that it sees.
# With its optimizer on, version 21.10 takes the wrong arm of a test on a pointer's tag.
find_library(KILN_OCLGRIND oclgrind-rt-icd PATH_SUFFIXES oclgrind)
if(KILN_OCLGRIND)
  add_opencl_test(oclgrind kiln-conformance "*/Pointer.May*:*/Pointer.Views*:*/ControlFlow.AFailure*:*/Loop.Stages*"
                  "OCL_ICD_VENDORS=${KILN_OCLGRIND}"
                  OCLGRIND_DATA_RACES=1 OCLGRIND_BUILD_OPTIONS=-cl-opt-disable)
  set_tests_properties(oclgrind.opencl PROPERTIES FAIL_REGULAR_EXPRESSION "Kernel: |OCLGRIND FATAL")
endif()

# A layer between the loader and the driver makes its calls fail.
find_path(KILN_OPENCL_LAYER_HEADER CL/cl_layer.h HINTS "${KILN_OPENCL_INCLUDE_DIR}")
if(KILN_OPENCL_LAYER_HEADER AND LINUX)
  add_library(opencl-faults SHARED faults.cpp)
  target_include_directories(opencl-faults PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
  target_include_directories(opencl-faults SYSTEM PRIVATE "${KILN_OPENCL_LAYER_HEADER}")
  set_target_properties(opencl-faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_executable(opencl_faults fault_test.cpp)
  target_include_directories(opencl_faults PRIVATE ..)
  target_link_libraries(opencl_faults PRIVATE Kiln::kiln opencl-faults GTest::gtest_main GTest::gmock)
  target_compile_options(opencl_faults PRIVATE -O0)
  set_target_properties(opencl_faults PROPERTIES KILN_TARGETS opencl)
  add_test(NAME faults.opencl COMMAND on-device opencl "$<TARGET_FILE:opencl_faults>" --gtest_brief=1)
  set_tests_properties(faults.opencl PROPERTIES SKIP_RETURN_CODE 77
                       ENVIRONMENT "OPENCL_LAYERS=$<TARGET_FILE:opencl-faults>;TMPDIR=${CMAKE_CURRENT_BINARY_DIR}")
endif()
