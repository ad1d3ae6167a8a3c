# What can be checked of the code for AMD and Intel GPUs without having one.
if(NOT KILN_HAS_PLUGIN)
  return()
endif()

add_executable(vendors_sample sample.cpp)
target_link_libraries(vendors_sample PRIVATE Kiln::kiln)
set_target_properties(vendors_sample PROPERTIES KILN_TARGETS all)
kiln_add_device_tests(vendors.sample COMMAND vendors_sample)

# Runs a test through SPIR-V on each CPU runtime that is installed.
set(KILN_OPENCL_RUNTIMES "${PROJECT_SOURCE_DIR}/build/opencl" CACHE PATH "Holds the runtimes intel/ and pocl/")
function(add_spirv_tests name program)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "ENVIRONMENT;FAILS_WITH" "ON")
  if(NOT arg_ON)
    set(arg_ON intel pocl)
  endif()
  foreach(runtime IN LISTS arg_ON)
    add_test(NAME ${name}.${runtime}
             COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/with-runtime" "${KILN_OPENCL_RUNTIMES}/${runtime}"
                     $<TARGET_FILE:${program}> ${arg_UNPARSED_ARGUMENTS})
    set_tests_properties(${name}.${runtime} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${arg_ENVIRONMENT}")
    if(arg_FAILS_WITH)
      set_tests_properties(${name}.${runtime} PROPERTIES PASS_REGULAR_EXPRESSION "${arg_FAILS_WITH}")
    endif()
  endforeach()
endfunction()

add_spirv_tests(vendors.sample.spirv vendors_sample --spirv)
add_spirv_tests(vendors.sample.spirv.soft-double vendors_sample --spirv ENVIRONMENT KILN_OPENCL_SOFT_DOUBLE=1)
if(KILN_TEST_TARGETS MATCHES "spirv|all")
  add_spirv_tests(conformance.spirv kiln-conformance ${KILN_QUICK_TESTS})
  # The longest test starts first, so that it does not end up running alone.
  set_tests_properties(conformance.spirv.intel PROPERTIES COST 200)
endif()

# A kernel whose image does not suit the device is an error that names the flag to add.
add_library(vendors_spirv_part OBJECT spirv_only.cpp)
add_executable(vendors_mixed sample.cpp $<TARGET_OBJECTS:vendors_spirv_part>)
add_executable(vendors_spirv_only sample.cpp)
foreach(target vendors_spirv_part vendors_mixed vendors_spirv_only)
  target_link_libraries(${target} PRIVATE Kiln::kiln)
  set_target_properties(${target} PROPERTIES KILN_TARGETS spirv)
endforeach()
set_target_properties(vendors_mixed PROPERTIES KILN_TARGETS opencl)
add_spirv_tests(vendors.mixed vendors_mixed ON intel FAILS_WITH "uses subgroups.*--kiln-targets=spirv")
add_spirv_tests(vendors.no-spirv vendors_spirv_only ENVIRONMENT KILN_OPENCL_NO_SPIRV=1
                FAILS_WITH "--kiln-targets=opencl.*KILN_OPENCL_NO_SPIRV is set")

# Limits and capabilities that the drivers of GPUs have.
add_executable(vendors_allocate allocate.cpp)
target_link_libraries(vendors_allocate PRIVATE kiln)
add_spirv_tests(vendors.allocation-limit vendors_allocate device 35184372088832 FAILS_WITH "limit for one allocation is [1-9]")
find_path(KILN_OPENCL_LAYER_HEADER CL/cl_layer.h HINTS "${KILN_OPENCL_INCLUDE_DIR}")
if(KILN_OPENCL_LAYER_HEADER AND LINUX)
  add_library(opencl-disguise MODULE disguise.cpp)
  target_include_directories(opencl-disguise PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_include_directories(opencl-disguise SYSTEM PRIVATE "${KILN_OPENCL_LAYER_HEADER}")
  set_target_properties(opencl-disguise PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_dependencies(vendors_allocate opencl-disguise)
  set(disguised "OPENCL_LAYERS=$<TARGET_FILE:opencl-disguise>;DISGUISE")
  # Arc's driver has no atomics on the host's memory.
  add_spirv_tests(vendors.pinned vendors_allocate pinned 64 ON intel)
  add_spirv_tests(vendors.like-arc.pinned vendors_allocate pinned 64 ON intel ENVIRONMENT "${disguised}=0x4190=1"
                  FAILS_WITH "no pinned memory")
  add_spirv_tests(vendors.like-arc.sample vendors_sample --spirv ON intel ENVIRONMENT "${disguised}=0x4190=1")
  add_spirv_tests(vendors.no-float-atomics vendors_spirv_only ON intel ENVIRONMENT "${disguised}=0x4231=1"
                  FAILS_WITH "--kiln-targets=opencl.*cannot add floating-point numbers atomically")
  foreach(program kiln-info vendors_sample)
    add_spirv_tests(vendors.old-driver.${program} ${program} ON intel ENVIRONMENT "${disguised}=0x4231=1"
                    FAILS_WITH "without SPIR-V, as it cannot add")
  endforeach()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(Eigen3 REQUIRED NO_MODULE)
get_directory_property(llvm_tools DIRECTORY "${PROJECT_SOURCE_DIR}/src/compiler" DEFINITION LLVM_TOOLS_BINARY_DIR)
set(check "${Python3_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/check_kernels.py"
          --compiler "${PROJECT_BINARY_DIR}/bin/kiln-c++" --llvm "${llvm_tools}")

add_test(NAME vendors.machine-code COMMAND ${check} --intel-instructions "${CMAKE_CURRENT_SOURCE_DIR}/sample.cpp")
set_tests_properties(vendors.machine-code PROPERTIES SKIP_RETURN_CODE 77)

# The same checks of every kernel in the suite and the benchmarks take too long for each run.
file(GLOB benchmarks CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/bench/rows/*.cpp" "${PROJECT_SOURCE_DIR}/bench/main.cpp")
set(optimized ${conformance_tests})
set(unoptimized ${conformance_tests})
list(FILTER optimized EXCLUDE REGEX "/unoptimized_[^/]*$")
list(FILTER unoptimized INCLUDE REGEX "/unoptimized_[^/]*$")
add_custom_target(check-vendors
  COMMAND ${check} --cache "${CMAKE_CURRENT_BINARY_DIR}/passed"
          -Iexamples -Ibench -Itests -Itests/conformance -I${EIGEN3_INCLUDE_DIRS}
          ${optimized} --unoptimized ${unoptimized} --no-spills ${benchmarks}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" USES_TERMINAL VERBATIM)
add_dependencies(check-vendors kiln-c++)
if(TARGET vendor-declarations)
  add_dependencies(check-vendors vendor-declarations)
endif()
