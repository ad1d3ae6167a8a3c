find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(kiln_plugin MODULE ${sources})
set_target_properties(kiln_plugin PROPERTIES OUTPUT_NAME kiln-plugin PREFIX "" CXX_VISIBILITY_PRESET hidden)
target_include_directories(kiln_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(kiln_plugin SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# The time of a compile is spent in LLVM, not here.
target_compile_options(kiln_plugin PRIVATE -O1 -g0 -fno-exceptions)
