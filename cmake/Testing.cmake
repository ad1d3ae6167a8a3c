# What the test folders, the examples and the benchmarks use to register tests.
set(KILN_GOOGLETEST "" CACHE PATH "GoogleTest's sources, for a platform that has no build of it")
if(KILN_GOOGLETEST)
  set(INSTALL_GTEST OFF)
  add_subdirectory("${KILN_GOOGLETEST}" googletest EXCLUDE_FROM_ALL SYSTEM)
  foreach(library gtest gtest_main gmock gmock_main)
    target_compile_options(${library} PRIVATE -O0 -w)
    if(NOT TARGET GTest::${library})
      add_library(GTest::${library} ALIAS ${library})
    endif()
  endforeach()
else()
  find_package(GTest REQUIRED)
endif()

if(KILN_HAS_PLUGIN)
  add_compile_options("--warning-suppression-mappings=${CMAKE_CURRENT_LIST_DIR}/quiet-warnings.txt")
endif()

# The devices that the tests hold an image for. The spirv target runs on opencl devices.
string(REPLACE "," ";" KILN_TEST_DEVICES "cpu;check;${KILN_TEST_TARGETS}")
list(TRANSFORM KILN_TEST_DEVICES REPLACE "^all$" "${KILN_AVAILABLE_TARGETS}")
list(TRANSFORM KILN_TEST_DEVICES REPLACE "^spirv$" opencl)
list(REMOVE_DUPLICATES KILN_TEST_DEVICES)
if(NOT KILN_HAS_PLUGIN)
  set(KILN_TEST_DEVICES cpu check)
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "arm64|aarch64")
  set(KILN_TEST_INSTRUCTION_SETS neon)
else()
  set(KILN_TEST_INSTRUCTION_SETS baseline avx2 avx512)
endif()

option(KILN_LARGE_TESTS "Also run the tests that need much time or memory, such as the suites named Large*" OFF)
set(KILN_QUICK_TESTS --gtest_brief=1)
if(NOT KILN_LARGE_TESTS)
  list(APPEND KILN_QUICK_TESTS "--gtest_filter=-Large*:*/Large*")
endif()

# What scripts/make-bundle takes: every test that can run on a GPU. Each is a line of the manifest.
add_custom_target(kiln_bundled)
file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/device-tests.txt"
     CONTENT "$<JOIN:$<GENEX_EVAL:$<TARGET_PROPERTY:kiln_bundled,MANIFEST>>,\n>\n")

# kiln_add_device_tests(name COMMAND target [argument...] [DEVICES device...] [EACH_INSTRUCTION_SET])
# Adds the test `name.device` for each device. It is skipped on a machine without that device.
function(kiln_add_device_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EACH_INSTRUCTION_SET" "" "COMMAND;DEVICES")
  if(NOT arg_DEVICES)
    set(arg_DEVICES ${KILN_TEST_DEVICES})
  endif()
  if(arg_EACH_INSTRUCTION_SET AND KILN_HAS_PLUGIN)
    list(TRANSFORM KILN_TEST_INSTRUCTION_SETS PREPEND cpu. OUTPUT_VARIABLE variants)
    list(TRANSFORM arg_DEVICES REPLACE "^cpu$" "${variants}")
  endif()
  list(POP_FRONT arg_COMMAND program)
  if(TARGET ${program})
    if(arg_DEVICES MATCHES "cuda|metal|hip|opencl")
      list(JOIN arg_DEVICES "," devices)
      list(JOIN arg_COMMAND " " arguments)
      set_property(TARGET kiln_bundled APPEND PROPERTY MANIFEST
                   "${name} ${devices} $<PATH:RELATIVE_PATH,$<TARGET_FILE:${program}>,${PROJECT_BINARY_DIR}> ${arguments}")
      add_dependencies(kiln_bundled ${program})
    endif()
    set(program ${CMAKE_CROSSCOMPILING_EMULATOR} "$<TARGET_FILE:${program}>")
  endif()
  foreach(device IN LISTS arg_DEVICES)
    add_test(NAME ${name}.${device} COMMAND on-device ${device} ${program} ${arg_COMMAND})
    set_tests_properties(${name}.${device} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

# kiln_add_gcc_program(name SOURCES file... [INCLUDES folder...] [SYSTEM_INCLUDES folder...]
#                      [PRECOMPILE <header>...] [LIBRARIES target...])
# Builds bin/name with g++ and no plugin. CMake has one compiler per language, hence the custom commands.
if(NOT KILN_HOST)
  find_program(KILN_GCC g++ DOC "The g++ that tests the build without the plugin")
endif()
function(kiln_add_gcc_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;INCLUDES;SYSTEM_INCLUDES;PRECOMPILE;LIBRARIES")
  list(TRANSFORM arg_INCLUDES PREPEND -I)
  list(TRANSFORM arg_SYSTEM_INCLUDES PREPEND -isystem)
  set(compile "${KILN_GCC}" -std=c++20 -O1 -Wall -Wextra $<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror>
              "-I${PROJECT_SOURCE_DIR}/include" ${arg_INCLUDES} ${arg_SYSTEM_INCLUDES})
  if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    # Without the plugin, strict_math compiles only where nothing can fuse.
    list(APPEND compile -ffp-contract=off -DKILN_OPTIONS=4)
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.dir")

  set(header "${folder}/precompiled.hpp")
  list(TRANSFORM arg_PRECOMPILE PREPEND "#include ")
  list(JOIN arg_PRECOMPILE "\n" includes)
  file(CONFIGURE OUTPUT "${header}" CONTENT "${includes}\n")
  _kiln_compile_with("${compile}" "${header}" "${header}.gch")

  set(objects)
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative)
    string(MAKE_C_IDENTIFIER "${relative}" stem)
    _kiln_compile_with("${compile};-include;${header}" "${source}" "${folder}/${stem}.o" "${header}.gch")
    list(APPEND objects "${folder}/${stem}.o")
  endforeach()
  add_executable(${name} ${objects})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${name} PRIVATE kiln ${arg_LIBRARIES})
endfunction()

# Further arguments are files that must be made first.
function(_kiln_compile_with command source output)
  cmake_path(GET source FILENAME file)
  add_custom_command(OUTPUT "${output}" COMMAND ${command} -MD -MF "${output}.d" -c "${source}" -o "${output}"
                     DEPENDS "${source}" ${ARGN} DEPFILE "${output}.d" COMMENT "Building ${file} with g++"
                     COMMAND_EXPAND_LISTS VERBATIM)
endfunction()
