# Each source here is a program for mpirun, bin/examples/mpi_NAME. tests/mpi runs them.
if(NOT TARGET Kiln::mpi)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_mpi_${name} "${source}")
  target_link_libraries(example_mpi_${name} PRIVATE Kiln::mpi)
  set_target_properties(example_mpi_${name} PROPERTIES OUTPUT_NAME mpi_${name}
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/examples")
endforeach()
