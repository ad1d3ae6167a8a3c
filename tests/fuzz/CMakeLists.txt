# Random kernels on every lowering that runs here. docs/testing.md says how to run more.
find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT KILN_HAS_PLUGIN OR NOT Python3_FOUND)
  return()
endif()

# The scripts compile these files themselves. The target shows them to the linter.
add_library(fuzz_main OBJECT EXCLUDE_FROM_ALL main.cpp smooth_main.cpp)
target_link_libraries(fuzz_main PRIVATE kiln)

string(REPLACE ";" "," targets "${KILN_TEST_TARGETS}")
set(python "${Python3_EXECUTABLE}" -B)
set(settings --compiler "${CMAKE_CXX_COMPILER}")
set(fuzz ${python} "${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py" ${settings} --quiet --shrink 0
         --build "${PROJECT_BINARY_DIR}" --targets "${targets}")
if(KILN_HIP_ARCH)
  list(JOIN KILN_HIP_ARCH "," chips)
  set(chips " --kiln-hip-arch=${chips}")
endif()
set(idioms --idioms --count 24)
add_test(NAME fuzz.idioms COMMAND ${fuzz} ${idioms} "--flags=-O2${chips}")
add_test(NAME fuzz.optimized COMMAND ${fuzz} --count 12 "--flags=-O2${chips}")
add_test(NAME fuzz.unoptimized COMMAND ${fuzz} --seed 12 --count 6 "--flags=-O0${chips}")
# Kernels that a lowering once got wrong.
set(kept --kernels "${CMAKE_CURRENT_SOURCE_DIR}/kept.cpp")
add_test(NAME fuzz.kept COMMAND ${fuzz} ${kept} "--flags=-O2${chips}")
add_test(NAME fuzz.kept-unoptimized COMMAND ${fuzz} ${kept} "--flags=-O0${chips}")
set(gradients ${python} "${CMAKE_CURRENT_SOURCE_DIR}/gradients.py" --quiet --shrink 0 --build "${PROJECT_BINARY_DIR}")
add_test(NAME fuzz.gradients COMMAND ${gradients} --seed 9 --count 3 --device check --device cpu)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_test(NAME fuzz.gradients-metal COMMAND ${gradients} --seed 5 --count 3 --float --device metal)
endif()
add_test(NAME fuzz.shrinker COMMAND ${python} "${CMAKE_CURRENT_SOURCE_DIR}/shrink_test.py")

add_custom_target(check-planted-faults
  COMMAND ${python} "${CMAKE_CURRENT_SOURCE_DIR}/plant.py" "${PROJECT_BINARY_DIR}" ${settings} ${idioms}
  USES_TERMINAL VERBATIM)
add_dependencies(check-planted-faults kiln-c++ metal_stand_in)
