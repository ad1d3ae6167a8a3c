# A project that uses Kiln: installed, or fetched if KILN_SOURCE or KILN_GIT is set.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES CXX)

include(FetchContent)
if(KILN_SOURCE)
  add_subdirectory("${KILN_SOURCE}" kiln)
elseif(KILN_GIT)
  FetchContent_Declare(Kiln GIT_REPOSITORY "${KILN_GIT}" GIT_TAG "${KILN_COMMIT}")
  FetchContent_MakeAvailable(Kiln)
else()
  find_package(Kiln 0.2 REQUIRED)
endif()

add_library(kernels STATIC ../program/kernels.cpp)
target_link_libraries(kernels PRIVATE Kiln::kiln)
if(KERNEL_TARGETS)
  set_target_properties(kernels PROPERTIES KILN_TARGETS "${KERNEL_TARGETS}")
endif()

add_executable(program ../program/main.cpp)
target_link_libraries(program PRIVATE kernels)

if(WITH_HDF5)
  find_package(Kiln REQUIRED COMPONENTS hdf5)
  add_executable(with_cmake ../program/hdf5.cpp)
  target_link_libraries(with_cmake PRIVATE Kiln::hdf5)
endif()
