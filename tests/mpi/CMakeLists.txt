# Jobs of up to four ranks, under a real mpirun.
if(NOT TARGET Kiln::mpi)
  message(STATUS "Kiln: no MPI was found, so its tests are left out")
  return()
endif()

add_executable(mpi_test mpi_test.cpp)
target_link_libraries(mpi_test PRIVATE Kiln::mpi conformance_settings)
target_precompile_headers(mpi_test REUSE_FROM conformance_harness)

set(devices ${KILN_TEST_DEVICES})
list(REMOVE_ITEM devices check)
set(scenarios splits failures)
if(KILN_BUILD_EXAMPLES)
  list(APPEND scenarios heat conjugate_gradient)
endif()
foreach(scenario IN LISTS scenarios)
  kiln_add_device_tests(mpi.${scenario} DEVICES ${devices}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/jobs.sh" ${scenario} "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" "${MPIEXEC_EXECUTABLE}")
endforeach()
