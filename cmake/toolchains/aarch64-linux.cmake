# Toolchain file for arm64 Linux, with the sysroot of `scripts/install-sysroot aarch64-linux`. Tests run under qemu.
include("${CMAKE_CURRENT_LIST_DIR}/../Clang22.cmake")
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_CXX_COMPILER_TARGET aarch64-linux-gnu)
cmake_path(SET CMAKE_SYSROOT NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../build/sysroots/aarch64-linux")
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L "${CMAKE_SYSROOT}")
include("${CMAKE_CURRENT_LIST_DIR}/foreign.cmake")
