# libkiln: devices, queues, memory and launches. It links no driver; back ends load theirs when needed.
find_package(Threads REQUIRED)
# Only headers are used, so programs need no library but libkiln, and a static one needs none.
find_path(KILN_BOOST_INCLUDE_DIR boost/intrusive/list.hpp REQUIRED)
find_path(KILN_FMT_INCLUDE_DIR fmt/format.h REQUIRED)

# The layers above keep what is not a template in this library too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ../kernel/*.cpp ../group/*.cpp ../algorithms/*.cpp
     ../arrays/*.cpp ../sparse/*.cpp ../linalg/*.cpp ../fft/*.cpp ../patterns/*.cpp ../gradient/*.cpp)
add_library(kiln SHARED ${sources})
set_target_properties(kiln PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(kiln PUBLIC cxx_std_20)
target_include_directories(kiln PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(kiln SYSTEM PRIVATE "${KILN_BOOST_INCLUDE_DIR}" "${KILN_FMT_INCLUDE_DIR}")
# Older versions of fmt check their own formats in a way that clang 22 refuses.
set_source_files_properties(queue/printing.cpp PROPERTIES COMPILE_DEFINITIONS "FMT_HEADER_ONLY;FMT_CONSTEVAL=")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # Some compilers would mark it as fit for shadow stacks, which it is not.
  set_source_files_properties(host/stack_switch.cpp PROPERTIES COMPILE_OPTIONS -fcf-protection=none)
endif()
target_link_libraries(kiln PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
if(NOT APPLE)
  # Worker threads and exit handlers outlive any library that loaded this one.
  target_link_options(kiln PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL LINKER:-Bsymbolic-functions)
endif()

# See kiln/detail/abi/headers.hpp.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/include/*.hpp")
set(digest "${PROJECT_BINARY_DIR}/include/kiln_digest.hpp")
set(script "${PROJECT_SOURCE_DIR}/cmake/HeaderDigest.cmake")
add_custom_command(OUTPUT "${digest}" DEPENDS ${headers} "${script}" VERBATIM
                   COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${PROJECT_SOURCE_DIR}/include/kiln" "-DOUTPUT=${digest}" -P "${script}")
set_source_files_properties(process/headers.cpp PROPERTIES OBJECT_DEPENDS "${digest}"
                            COMPILE_OPTIONS "-idirafter${PROJECT_BINARY_DIR}/include")

file(GLOB dependencies CONFIGURE_DEPENDS backends/*/dependencies.cmake ../algorithms/dependencies.cmake)
foreach(file IN LISTS dependencies)
  include("${file}")
endforeach()
