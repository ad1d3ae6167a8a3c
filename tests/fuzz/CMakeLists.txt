find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT KILN_HAS_PLUGIN OR NOT Python3_FOUND)
  return()
endif()

string(REPLACE ";" "," targets "${KILN_TEST_TARGETS}")

# A fixed slice of the generator's kernels. docs/cpu.md says how to run more.
set(fuzz "${Python3_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py" --quiet --shrink 0
         --build "${PROJECT_BINARY_DIR}" --compiler "${CMAKE_CXX_COMPILER}" --targets "${targets}")
add_test(NAME fuzz.optimized COMMAND ${fuzz} --seed 0 --count 24)
add_test(NAME fuzz.unoptimized COMMAND ${fuzz} --seed 170 --count 6 --flags=-O0)
