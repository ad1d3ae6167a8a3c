# Toolchain file that selects clang 22 where Debian or Homebrew puts it.
list(APPEND CMAKE_PREFIX_PATH /opt/homebrew/opt/llvm@22 /opt/homebrew/opt/llvm)
find_program(CMAKE_C_COMPILER NAMES clang-22 clang)
find_program(CMAKE_CXX_COMPILER NAMES clang++-22 clang++)
if(NOT CMAKE_CXX_COMPILER)
  message(FATAL_ERROR "Kiln needs clang 22, which is not installed (on Debian: apt install clang-22).")
endif()
