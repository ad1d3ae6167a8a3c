# The runtime's tests make their kernels by hand, so they need no plugin. On cuda and hip they run against a
# test double, which the loader finds under the drivers' names.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

set(drivers "${CMAKE_CURRENT_BINARY_DIR}/drivers")
add_library(driver-double SHARED double/machine.cpp double/exports.cpp double/blas.cpp
            "${PROJECT_SOURCE_DIR}/src/runtime/process/gate.cpp" "${PROJECT_SOURCE_DIR}/src/runtime/support.cpp")
target_include_directories(driver-double PUBLIC "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
set_target_properties(driver-double PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${drivers}")
file(MAKE_DIRECTORY "${drivers}")
foreach(name libcuda.so.1 libcublas.so.13 libamdhip64.so.7 librocblas.so.5)
  file(CREATE_LINK libdriver-double.so "${drivers}/${name}" SYMBOLIC)
endforeach()

add_library(loadable-kernels MODULE loadable_kernels.cpp)
target_link_libraries(loadable-kernels PRIVATE Kiln::kiln)
set_target_properties(loadable-kernels PROPERTIES KILN_TARGETS cpu
                                                  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(runtime-tests ${sources})
target_link_libraries(runtime-tests PRIVATE kiln driver-double GTest::gtest_main GTest::gmock ${CMAKE_DL_LIBS})
target_compile_definitions(runtime-tests PRIVATE LOADABLE_KERNELS="$<TARGET_FILE:loadable-kernels>")
# Their time goes in the library, so optimizing them would only slow the build.
target_compile_options(runtime-tests PRIVATE -O0)
add_dependencies(runtime-tests loadable-kernels)
add_dependencies(kiln_sanitized runtime-tests)

foreach(device cpu check cuda hip)
  add_test(NAME runtime.${device} COMMAND runtime-tests ${KILN_QUICK_TESTS})
  set_tests_properties(runtime.${device} PROPERTIES ENVIRONMENT "KILN_DEVICE=${device};KILN_CHECK_QUARANTINE=0"
                       ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:${drivers}")
endforeach()

# Where the loader does not look, as some of ROCm's packages have it.
file(MAKE_DIRECTORY "${drivers}/rocm/lib")
file(CREATE_LINK ../../libdriver-double.so "${drivers}/rocm/lib/libamdhip64.so.7" SYMBOLIC)
if(NOT EXISTS /dev/kfd)
  add_test(NAME runtime.rocm-path COMMAND kiln-info hip)
  set_tests_properties(runtime.rocm-path PROPERTIES ENVIRONMENT "ROCM_PATH=${drivers}/rocm")
endif()

# Where a vendor's headers are installed, the build compares Kiln's declarations with them.
add_custom_target(vendor-declarations)
function(compare_declarations vendor name headers)
  add_library(${name}-declarations OBJECT declarations/${vendor}.cpp)
  target_include_directories(${name}-declarations PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
  target_include_directories(${name}-declarations SYSTEM PRIVATE "${headers}")
  add_dependencies(vendor-declarations ${name}-declarations)
endfunction()

find_path(KILN_cuda_HEADERS cuda.h PATHS /usr/local/cuda/include)
if(KILN_cuda_HEADERS)
  compare_declarations(cuda cuda "${KILN_cuda_HEADERS}")
endif()
find_file(KILN_CUDA_STUB libcuda.so PATHS /usr/local/cuda/lib64/stubs /usr/local/cuda/lib/stubs NO_DEFAULT_PATH)
if(KILN_CUDA_STUB)
  file(MAKE_DIRECTORY "${drivers}/stub")
  file(CREATE_LINK "${KILN_CUDA_STUB}" "${drivers}/stub/libcuda.so.1" SYMBOLIC)
  add_test(NAME runtime.cuda-stub COMMAND kiln-info)
  set_tests_properties(runtime.cuda-stub PROPERTIES PASS_REGULAR_EXPRESSION "cuda: not available.*toolkit's stub"
                       ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:${drivers}/stub")
endif()
# scripts/install-hip-headers fills the last two.
foreach(folder /usr/include /opt/rocm/include "${PROJECT_SOURCE_DIR}/build/hip/rocm6" "${PROJECT_SOURCE_DIR}/build/hip/rocm7")
  if(EXISTS "${folder}/hip/hip_version.h")
    file(STRINGS "${folder}/hip/hip_version.h" release REGEX "define HIP_VERSION_MAJOR")
    string(REGEX MATCH "[0-9]+" release "${release}")
    if(release GREATER_EQUAL 6 AND NOT TARGET rocm${release}-declarations)
      compare_declarations(hip rocm${release} "${folder}")
    endif()
  endif()
endforeach()
