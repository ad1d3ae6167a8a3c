# The conformance suite: one program built with the plugin, and one built by g++ without it.
# In conformance/, files named *_test.cpp hold the tests and the other sources are their harness.
file(GLOB_RECURSE harness CONFIGURE_DEPENDS conformance/*.cpp)
list(REMOVE_ITEM harness ${conformance_tests})

find_package(Eigen3 REQUIRED NO_MODULE)
find_library(KILN_MPFR mpfr REQUIRED)
set(libraries GTest::gtest_main GTest::gmock Eigen3::Eigen "${KILN_MPFR}")
set(includes "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}/conformance" "${PROJECT_SOURCE_DIR}/examples")

# Kiln's own headers stay out, since a test file may choose the options that they are compiled with.
set(precompiled <gtest/gtest.h> <algorithm> <cmath> <complex> <random>)

add_library(conformance_settings INTERFACE)
# ccache may hand back a precompiled header that was made from equal files with other time stamps.
target_compile_options(conformance_settings INTERFACE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
target_link_libraries(conformance_settings INTERFACE Kiln::kiln ${libraries})
target_include_directories(conformance_settings INTERFACE ${includes})

file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(conformance_harness OBJECT "${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp" ${harness})
target_link_libraries(conformance_harness PUBLIC conformance_settings)
target_precompile_headers(conformance_harness PRIVATE ${precompiled})

add_executable(kiln-conformance)
target_link_libraries(kiln-conformance PRIVATE conformance_harness)

# conformance/atomics_test.cpp is also the program conformance_atomics, which is built on request.
foreach(source IN LISTS conformance_tests)
  cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative)
  string(REGEX REPLACE "_test\\.cpp$" "" relative "${relative}")
  string(MAKE_C_IDENTIFIER "${relative}" name)
  add_library(${name}_object OBJECT "${source}")
  target_link_libraries(${name}_object PRIVATE conformance_settings)
  if(name MATCHES "^conformance_unoptimized_")
    target_compile_options(${name}_object PRIVATE -O0)
  else()
    target_precompile_headers(${name}_object REUSE_FROM conformance_harness)
  endif()
  target_link_libraries(kiln-conformance PRIVATE ${name}_object)
  add_executable(${name} EXCLUDE_FROM_ALL)
  target_link_libraries(${name} PRIVATE ${name}_object conformance_harness)
endforeach()

kiln_add_device_tests(conformance COMMAND kiln-conformance ${KILN_QUICK_TESTS} EACH_INSTRUCTION_SET)

if(KILN_HAS_PLUGIN AND KILN_GCC AND NOT APPLE)
  # To spare time, some files that only vary the array library's arguments are left to the long run.
  set(for_gcc ${conformance_tests})
  if(NOT KILN_LARGE_TESTS)
    list(FILTER for_gcc EXCLUDE REGEX "/(array_(algebra|numbers|option|shape)|analysis|search|sparse_forms|unoptimized_.*)_test.cpp$")
  endif()
  kiln_add_gcc_program(kiln-conformance-gcc SOURCES ${harness} ${for_gcc} INCLUDES ${includes}
                       SYSTEM_INCLUDES ${EIGEN3_INCLUDE_DIRS} PRECOMPILE ${precompiled} LIBRARIES ${libraries})
  kiln_add_device_tests(conformance.gcc COMMAND kiln-conformance-gcc ${KILN_QUICK_TESTS} DEVICES cpu check)
endif()
