# Toolchain file that selects clang 22 where Debian or Homebrew puts it.
set(kiln_clang_folders /usr/lib/llvm-22/bin /opt/homebrew/opt/llvm@22/bin /opt/homebrew/opt/llvm/bin)
find_program(CMAKE_C_COMPILER NAMES clang-22 clang HINTS ${kiln_clang_folders})
find_program(CMAKE_CXX_COMPILER NAMES clang++-22 clang++ HINTS ${kiln_clang_folders})
if(NOT CMAKE_CXX_COMPILER)
  message(FATAL_ERROR "Kiln needs clang 22, which is not installed (on Debian: apt install clang-22).")
endif()
