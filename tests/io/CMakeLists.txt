# Files: against NumPy, and what no other program has a say in.
add_executable(io_recode recode.cpp)
target_link_libraries(io_recode PRIVATE Kiln::kiln)

# Debian's own Python has these modules even where another comes first on the path.
function(has_modules result python)
  execute_process(COMMAND "${python}" -c "import h5py, numpy" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(KILN_PYTHON_WITH_H5PY python3 VALIDATOR has_modules)
if(NOT KILN_PYTHON_WITH_H5PY)
  message(STATUS "Kiln: no Python has NumPy and h5py, so the tests of files against them are left out")
  return()
endif()

kiln_add_device_tests(io.numpy DEVICES cpu COMMAND "${KILN_PYTHON_WITH_H5PY}"
                      "${CMAKE_CURRENT_SOURCE_DIR}/against_numpy.py" $<TARGET_FILE:io_recode>)
