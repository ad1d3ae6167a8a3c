# Toolchain file that selects clang 22: the checkout's own from conda-forge, or else Debian's or Homebrew's.
cmake_path(SET kiln_conda NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../build/conda")
if(EXISTS "${kiln_conda}/bin/clang++-22")
  list(PREPEND CMAKE_PREFIX_PATH "${kiln_conda}")
  # That compiler has a C library of its own, which the system's libraries and headers do not fit.
  list(APPEND CMAKE_IGNORE_PREFIX_PATH /usr /usr/local /)
endif()
list(APPEND CMAKE_PREFIX_PATH /opt/homebrew/opt/llvm@22 /opt/homebrew/opt/llvm)
find_program(CMAKE_C_COMPILER NAMES clang-22 clang)
find_program(CMAKE_CXX_COMPILER NAMES clang++-22 clang++)
if(NOT CMAKE_CXX_COMPILER)
  message(FATAL_ERROR "Kiln needs clang 22, which is not installed; scripts/install-packages build installs it.")
endif()
