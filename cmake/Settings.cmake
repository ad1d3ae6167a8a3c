# Settings shared by everything in Kiln's own build.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-Wall -Wextra)
if(APPLE)
  # With C++20's modules on, the <math.h> of macOS 27 and the <cfloat> of libc++ 22 break each other.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fno-cxx-modules>)
  set(KILN_PLATFORM_FLAG -fno-cxx-modules)
endif()

# The build tree is laid out like an installed prefix, so kiln-c++ finds its files the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(APPLE)
  set(CMAKE_INSTALL_RPATH "@loader_path/../lib")
else()
  set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  find_program(KILN_CCACHE ccache)
  if(KILN_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER "${KILN_CCACHE}")
  endif()
endif()

# Without a build type CMake does not optimize at all, and the runtime is on every launch's path.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O2)
endif()

# The targets that users can ask for, and their values.
set(kiln_target_list "${PROJECT_SOURCE_DIR}/include/kiln/detail/abi/targets.def")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${kiln_target_list}")
set(kiln_target_row "^KILN_DETAIL_TARGET\\((.+), (.+), offered\\)$")
file(STRINGS "${kiln_target_list}" kiln_target_rows REGEX "${kiln_target_row}")
list(TRANSFORM kiln_target_rows REPLACE "${kiln_target_row}" "\\1" OUTPUT_VARIABLE KILN_AVAILABLE_TARGETS)
list(TRANSFORM kiln_target_rows REPLACE "${kiln_target_row}" "\\2" OUTPUT_VARIABLE KILN_TARGET_VALUES)
