# Toolchain file for this machine with the libc++ of `scripts/install-sysroot libc++`.
include("${CMAKE_CURRENT_LIST_DIR}/../Clang22.cmake")
cmake_path(SET kiln_libcxx NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../build/sysroots/libc++")
# With its headers named, -stdlib matters only to the link.
set(CMAKE_CXX_FLAGS_INIT "-stdlib=libc++ -Qunused-arguments -stdlib++-isystem \"${kiln_libcxx}/include/c++/v1\"")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-L\"${kiln_libcxx}/lib\" -Wl,-rpath,\"${kiln_libcxx}/lib\"")
endforeach()
set(KILN_GOOGLETEST /usr/src/googletest CACHE PATH "")
