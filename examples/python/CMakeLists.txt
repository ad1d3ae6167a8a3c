# The extension `waves`, in bin/examples. It needs dlpack/dlpack.h, and a Python with requirements.txt.
find_path(KILN_DLPACK_INCLUDE_DIR dlpack/dlpack.h)
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "import nanobind, numpy; print(nanobind.cmake_dir())"
                  OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND OR NOT KILN_DLPACK_INCLUDE_DIR)
  message(STATUS "Kiln: nanobind, NumPy or DLPack was not found, so the Python example is left out")
  return()
endif()

nanobind_add_module(waves NOMINSIZE NB_SUPPRESS_WARNINGS waves.cpp)
target_include_directories(waves SYSTEM PRIVATE "${KILN_DLPACK_INCLUDE_DIR}")
target_link_libraries(waves PRIVATE Kiln::kiln)
set_target_properties(waves PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/examples")

if(KILN_BUILD_TESTS)
  add_test(NAME example.python COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/check_waves.py")
  set_tests_properties(example.python PROPERTIES ENVIRONMENT "PYTHONPATH=$<TARGET_FILE_DIR:waves>")
endif()
