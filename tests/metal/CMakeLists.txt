# The metal back end on a stand-in for Metal. A Mac runs the conformance suite on its GPU instead.
if(NOT KILN_HAS_PLUGIN OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  return()
endif()

find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
file(GLOB gcc_headers /usr/lib/gcc/x86_64-*/*/include)
find_path(KILN_OBJC_INCLUDE_DIR objc/runtime.h HINTS ${gcc_headers})
find_library(KILN_CLANG_LIBRARY NAMES libclang-cpp.so.22.1 HINTS ${LLVM_LIBRARY_DIRS})
find_file(KILN_CLANG_HEADER clang/AST/ASTContext.h HINTS ${LLVM_INCLUDE_DIRS} NO_DEFAULT_PATH)
if(NOT KILN_OBJC_INCLUDE_DIR OR NOT KILN_CLANG_LIBRARY OR NOT KILN_CLANG_HEADER)
  message(WARNING "The metal back end is not tested: its stand-in needs libobjc-12-dev and libclang-22-dev.")
  return()
endif()
add_subdirectory(stand_in)

# add_stand_in_test(name macos command...)
function(add_stand_in_test name macos)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_property(TEST ${name} PROPERTY ENVIRONMENT KILN_DEVICE=metal "KILN_METAL_LIBRARY=$<TARGET_FILE:metal_stand_in>"
               METAL_STAND_IN_MACOS=${macos} "METAL_STAND_IN_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache")
  if(NOT KILN_LARGE_TESTS)
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT KILN_TEST_REDUCED_SIZES=1)
  endif()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
set(runtime "${PROJECT_SOURCE_DIR}/src/runtime")
add_executable(metal-tests ${sources} ${runtime}/backends/metal/objc.cpp ${runtime}/libraries/shared_library.cpp
                           ${runtime}/support.cpp ${runtime}/process/affinity.cpp ${runtime}/process/gate.cpp)
target_include_directories(metal-tests PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(metal-tests PRIVATE kiln metal_stand_in GTest::gtest_main GTest::gmock)
target_compile_options(metal-tests PRIVATE -O0)
target_precompile_headers(metal-tests PRIVATE <gmock/gmock.h>)
target_compile_options(metal-tests PRIVATE "SHELL:-Xclang -fno-pch-timestamp")

add_stand_in_test(metal.macos27 27 metal-tests ${KILN_QUICK_TESTS})
add_stand_in_test(metal.macos13 13 metal-tests --gtest_brief=1 --gtest_filter=MetalBackEnd.*)
add_stand_in_test(metal.machines 15 bash "${CMAKE_CURRENT_SOURCE_DIR}/machines.sh" "$<TARGET_FILE:kiln-info>")
add_dependencies(kiln_sanitized metal-tests)

if(NOT metal IN_LIST KILN_TEST_DEVICES)
  return()
endif()

add_test(NAME load.metal-stand-in CONFIGURATIONS Sanitize COMMAND ${load_tests})
set_property(TEST load.metal-stand-in PROPERTY ENVIRONMENT KILN_DEVICE=metal KILN_TEST_REDUCED_SIZES=1
             "KILN_METAL_LIBRARY=$<TARGET_FILE:metal_stand_in>")

# Only atomics and fences are spelled differently in later versions, and only reductions choose a path by them.
set(later_versions ${KILN_QUICK_TESTS})
if(NOT KILN_LARGE_TESTS)
  set(later_versions --gtest_brief=1 "--gtest_filter=*Atomic*:*Reduc*:*Failure*:*Print*-*Large*:*/Long*")
endif()
add_stand_in_test(conformance.metal-stand-in.msl3.0 13 kiln-conformance ${KILN_QUICK_TESTS})
add_stand_in_test(conformance.metal-stand-in.msl3.2 15 kiln-conformance ${later_versions})
add_stand_in_test(conformance.metal-stand-in.msl4.1 27 kiln-conformance ${later_versions})

set(sysroot "${PROJECT_SOURCE_DIR}/build/sysroots/aarch64-macos")
if(NOT EXISTS "${sysroot}")
  message(STATUS "Kiln: the tests with Apple's headers need scripts/install-sysroot aarch64-macos, so they are left out")
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME metal.declarations COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/metal_cpp.py" "${sysroot}/metal_cpp")

# The tests that depend most on how the host passes values, with the MSL that a Mac would make of them.
add_executable(conformance-apple-host)
target_link_libraries(conformance-apple-host PRIVATE conformance_harness)
foreach(name argument pointer)
  set(source "${PROJECT_SOURCE_DIR}/tests/conformance/${name}_test.cpp")
  add_custom_command(OUTPUT ${name}.o
    COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/apple_host.py" --tools "${LLVM_TOOLS_BINARY_DIR}"
            --plugin "${KILN_PLUGIN_FILE}" --sysroot "${sysroot}" --output ${name}.o "${source}"
            -- -std=c++20 -w -DKILN_TARGETS=5 "-I${PROJECT_SOURCE_DIR}/include"
    DEPENDS apple_host.py kiln_plugin "$<TARGET_OBJECTS:conformance_${name}_object>"
    VERBATIM)
  target_sources(conformance-apple-host PRIVATE ${name}.o)
endforeach()
# One test passes a std::tuple, whose members libc++ and this machine's library keep in opposite orders.
add_stand_in_test(conformance.metal-stand-in.apple-host 15 conformance-apple-host --gtest_brief=1
                  "--gtest_filter=-*/Large*:*.AdaptsArraysInsideOtherTypes*")
