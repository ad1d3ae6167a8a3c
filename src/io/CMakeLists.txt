# Files. libkiln has .npy, and what all formats share. HDF5 is a library of its own, so libkiln needs no libhdf5.
file(GLOB sources CONFIGURE_DEPENDS *.cpp npy/*.cpp)
target_sources(kiln PRIVATE ${sources})

find_package(HDF5 1.10 QUIET COMPONENTS C)
if(NOT HDF5_FOUND)
  message(STATUS "Kiln: no libhdf5 was found, so the component hdf5 is left out")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS hdf5/*.cpp)
add_library(kiln-hdf5 SHARED ${sources})
add_library(Kiln::hdf5 ALIAS kiln-hdf5)
set_target_properties(kiln-hdf5 PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON EXPORT_NAME hdf5
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# It loads the shared libkiln, which would know nothing of the arrays of a static one.
set_target_properties(kiln-hdf5 PROPERTIES COMPATIBLE_INTERFACE_BOOL KILN_STATIC INTERFACE_KILN_STATIC OFF)
target_include_directories(kiln-hdf5 PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(kiln-hdf5 SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_link_libraries(kiln-hdf5 PRIVATE kiln "$<BUILD_INTERFACE:${HDF5_C_LIBRARIES}>" INTERFACE Kiln::kiln)
if(NOT APPLE)
  # The list also has what libhdf5 itself needs, such as libcurl.
  target_link_options(kiln-hdf5 PRIVATE LINKER:--as-needed)
endif()
if(HDF5_IS_PARALLEL)
  # Kiln makes no use of that, but the library's header then includes MPI's.
  find_package(MPI REQUIRED COMPONENTS C)
  target_link_libraries(kiln-hdf5 PRIVATE "$<BUILD_INTERFACE:MPI::MPI_C>")
  target_compile_definitions(kiln-hdf5 PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
endif()

if(KILN_INSTALL)
  install(TARGETS kiln-hdf5 EXPORT KilnLibraries LIBRARY DESTINATION ${KILN_LIBRARY_FOLDER})
endif()
if(KILN_INSTALL AND NOT KILN_HOST)
  configure_file(kiln-hdf5.pc.in kiln-hdf5.pc @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/kiln-hdf5.pc" DESTINATION lib/pkgconfig)
endif()
