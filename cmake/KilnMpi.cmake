# Defines Kiln::mpi if an MPI is found. The component is all headers, so it takes the MPI of the project that uses it.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND AND NOT TARGET Kiln::mpi)
  add_library(Kiln::mpi INTERFACE IMPORTED GLOBAL)
  # MPI's own target is visible only in this folder, so its contents are copied.
  target_link_libraries(Kiln::mpi INTERFACE Kiln::kiln ${MPI_CXX_LIBRARIES})
  target_include_directories(Kiln::mpi INTERFACE ${MPI_CXX_INCLUDE_DIRS})
  target_compile_definitions(Kiln::mpi INTERFACE ${MPI_CXX_COMPILE_DEFINITIONS})
  target_compile_options(Kiln::mpi INTERFACE ${MPI_CXX_COMPILE_OPTIONS})
  target_link_options(Kiln::mpi INTERFACE "SHELL:${MPI_CXX_LINK_FLAGS}")
endif()
