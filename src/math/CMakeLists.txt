# The math library's part of libkiln. Kernels get the same code as bitcode, and both must round alike, so no flag
# of the build may change its arithmetic.
function(kiln_add_math name)
  add_library(${name} OBJECT library.cpp)
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_compile_options(${name} PRIVATE -O2 -fno-fast-math -fno-math-errno -fno-trapping-math -ffp-contract=off ${ARGN})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_sources(kiln PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  kiln_add_math(kiln_math)
  kiln_add_math(kiln_math_fused -mfma -DKILN_MATH_FUSED -DKILN_MATH_SECOND_COPY)
else()
  kiln_add_math(kiln_math -DKILN_MATH_FUSED)
endif()
