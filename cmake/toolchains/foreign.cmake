# What the toolchain files for other machines share: lld, and no library of this machine.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -fuse-ld=lld)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
# These two would be found through this machine's compiler wrappers. Eigen is all headers.
set(CMAKE_DISABLE_FIND_PACKAGE_HDF5 ON)
set(CMAKE_DISABLE_FIND_PACKAGE_MPI ON)
set(Eigen3_DIR /usr/share/eigen3/cmake CACHE PATH "")
