# The comparison with NumPy. It needs a Python with requirements.txt.
find_package(Python 3.10 QUIET COMPONENTS Interpreter)
execute_process(COMMAND "${Python_EXECUTABLE}" -c "import array_api_strict, numpy; numpy.unique_all"
                RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
if(NOT status EQUAL 0 OR NOT KILN_HAS_PLUGIN)
  message(STATUS "Kiln: NumPy 2, array-api-strict or the plugin was not found, so the comparison with NumPy is left out")
  return()
endif()

add_test(NAME numpy.complete COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/complete.py")
add_test(NAME numpy.differential
         COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/differential.py" --types first --every 5 --trials 6 --jobs 1
                 --devices cpu --compiler "${PROJECT_BINARY_DIR}/bin/kiln-c++ --kiln-targets=cpu -O0")
