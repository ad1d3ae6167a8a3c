find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_program(KILN_BITCODE_COMPILER clang++ HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)

# The plugin shares LLVM's C++ library, whichever one libkiln and the programs use.
if(NOT APPLE)
  foreach(flags CMAKE_CXX_FLAGS CMAKE_EXE_LINKER_FLAGS CMAKE_MODULE_LINKER_FLAGS)
    string(REPLACE -stdlib=libc++ "" ${flags} "${${flags}}")
  endforeach()
endif()

# The compiler is a library, and plugin/ and link/ are its users. Both go into one file: see tools/kiln-link.cpp.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(FILTER sources EXCLUDE REGEX "^(math|plugin|link)/")
add_library(kiln_compiler OBJECT ${sources})
target_include_directories(kiln_compiler PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(kiln_compiler SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(kiln_compiler PUBLIC ${CMAKE_DL_LIBS})
# A kernel's compile time is spent in LLVM, and the compiler's own in LLVM's headers.
target_compile_options(kiln_compiler PUBLIC -O1 -g0 -fno-exceptions -DNDEBUG
                       $<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang\ -fno-pch-timestamp>)
target_precompile_headers(kiln_compiler PRIVATE
  <llvm/Analysis/AliasAnalysis.h> <llvm/Analysis/LoopInfo.h> <llvm/Analysis/ScalarEvolution.h>
  <llvm/Analysis/ValueTracking.h> <llvm/IR/IRBuilder.h> <llvm/IR/InstIterator.h> <llvm/IR/IntrinsicInst.h>
  <llvm/IR/Module.h> <llvm/Passes/PassBuilder.h> <llvm/Target/TargetMachine.h>
  <llvm/Transforms/Utils/Cloning.h> <llvm/Transforms/Utils/Local.h>)

file(GLOB sources CONFIGURE_DEPENDS plugin/*.cpp link/*.cpp)
add_library(kiln_plugin MODULE ${sources})
target_link_libraries(kiln_plugin PRIVATE kiln_compiler)
target_precompile_headers(kiln_plugin REUSE_FROM kiln_compiler)
set_source_files_properties(plugin/plugin.cpp PROPERTIES COMPILE_DEFINITIONS KILN_VERSION="${PROJECT_VERSION}")
set_source_files_properties(link/main.cpp PROPERTIES COMPILE_DEFINITIONS KILN_LLVM_TOOLS="${LLVM_TOOLS_BINARY_DIR}")
set_target_properties(kiln_plugin PROPERTIES OUTPUT_NAME kiln-plugin PREFIX "" DEFINE_SYMBOL "")
set_target_properties(kiln_compiler kiln_plugin PROPERTIES CXX_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
if(APPLE)
  # LLVM's symbols come from the clang that loads the plugin.
  target_link_options(kiln_plugin PRIVATE -undefined dynamic_lookup)
endif()

add_executable(kiln-link ${PROJECT_SOURCE_DIR}/tools/kiln-link.cpp)
target_include_directories(kiln-link SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(kiln-link PRIVATE KILN_PLUGIN_NAME="$<TARGET_FILE_NAME:kiln_plugin>")
target_link_libraries(kiln-link PRIVATE LLVM ${CMAKE_DL_LIBS})
set_target_properties(kiln-link PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin$<0:>")
add_dependencies(kiln_plugin kiln-link)
# A compiler that is given this folder with -B takes kiln-link for its linker.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib/kiln/linkers")
foreach(linker ld ld.bfd ld.gold ld.lld ld.lld-22 ld.mold ld64.lld)
  file(CREATE_LINK ../../../bin/kiln-link "${PROJECT_BINARY_DIR}/lib/kiln/linkers/${linker}" SYMBOLIC)
endforeach()

# Compiles `source` to bitcode for `architecture`, and writes it to <stem>_<architecture>.inc as an array of
# that name, or under the name that follows NAME. Further arguments go to clang.
function(kiln_embed_bitcode source architecture)
  cmake_path(GET source STEM stem)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" NAME "")
  set(name ${stem}_${architecture})
  if(arg_NAME)
    set(name ${arg_NAME})
  endif()
  add_custom_command(OUTPUT ${name}.inc
    COMMAND ${KILN_BITCODE_COMPILER} --target=${architecture}-linux-gnu -std=c++20 -O2 -ffreestanding -nostdlibinc
            -fno-exceptions -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -ffp-contract=off -Wall -Wextra
            ${arg_UNPARSED_ARGUMENTS}
            -emit-llvm -MD -MF ${name}.d -MT ${CMAKE_CURRENT_BINARY_DIR}/${name}.inc
            -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.bc
    COMMAND ${CMAKE_COMMAND} -DINPUT=${name}.bc -DNAME=${name} -DOUTPUT=${name}.inc
            -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_bytes.cmake
    DEPENDS ${source} embed_bytes.cmake
    DEPFILE ${name}.d
    VERBATIM)
  target_sources(kiln_compiler PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.inc)
endfunction()

kiln_embed_bitcode(math/c_library.cpp x86_64)
kiln_embed_bitcode(math/c_library.cpp aarch64)
# Scalars in, scalars out: the math library does not depend on a calling convention. At -O1 clang makes no branch
# of a choice between values, which lanes could not take.
set(math ../math/library.cpp x86_64 -I${PROJECT_SOURCE_DIR}/src -fno-math-errno -fno-jump-tables)
kiln_embed_bitcode(${math} NAME math_unfused -DKILN_MATH_LANES -O1)
kiln_embed_bitcode(${math} NAME math_fused -DKILN_MATH_LANES -DKILN_MATH_FUSED -O1)
kiln_embed_bitcode(${math} NAME math_estimating -DKILN_MATH_FUSED -DKILN_MATH_ESTIMATES)

file(GLOB extras CONFIGURE_DEPENDS targets/*/build.cmake)
foreach(extra IN LISTS extras)
  include(${extra})
endforeach()
