# Each source here is a program, bin/examples/NAME, which fails if its result is wrong.
# This folder also builds by itself, against an installed Kiln.
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET Kiln::kiln)
  project(KilnExamples LANGUAGES CXX)
  find_package(Kiln REQUIRED OPTIONAL_COMPONENTS mpi hdf5)
  string(APPEND CMAKE_CXX_FLAGS " -O2")
endif()

# Arguments that make a long example quick enough to be a test.
set(test_arguments_of_attention 12 60)
set(test_arguments_of_cavity 32 100)
set(test_arguments_of_heat 12 5)
set(test_arguments_of_inversion 12 2)
set(test_arguments_of_particles 500 3)
set(test_arguments_of_stream 5000 2)
set(test_arguments_of_turbulence 24 4)
set(test_arguments_of_conjugate_gradient 8)
# A driver that compiles kernels at run time would take most of a minute over the derivatives.
set(test_devices_of_inversion ${KILN_TEST_DEVICES})
list(FILTER test_devices_of_inversion INCLUDE REGEX "^(cpu|check|cuda|hip)$")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} "${source}")
  target_link_libraries(example_${name} PRIVATE Kiln::kiln)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/examples")
  # Only the plugin differentiates kernels.
  if(KILN_BUILD_TESTS AND (KILN_HAS_PLUGIN OR NOT name STREQUAL "inversion"))
    kiln_add_device_tests(example.${name} COMMAND example_${name} ${test_arguments_of_${name}}
                          DEVICES ${test_devices_of_${name}})
  endif()
endforeach()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()

# The heat example has checkpoints if Kiln has the component for them.
foreach(program example_heat example_mpi_heat)
  if(TARGET ${program} AND TARGET Kiln::hdf5)
    target_link_libraries(${program} PRIVATE Kiln::hdf5)
  elseif(TARGET ${program})
    target_compile_definitions(${program} PRIVATE WITHOUT_HDF5)
  endif()
endforeach()
