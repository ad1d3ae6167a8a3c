# Most of the time of compiling libkiln would go in reading the same standard headers for each of its files.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()

target_precompile_headers(kiln PRIVATE <algorithm> <atomic> <chrono> <cmath> <complex> <condition_variable> <deque> <functional>
                          <map> <memory> <mutex> <numeric> <optional> <set> <span> <sstream> <string> <thread> <unordered_map> <vector>)
# ccache may hand back a precompiled header that was made from equal files with other time stamps.
target_compile_options(kiln PRIVATE "SHELL:-Xclang -fno-pch-timestamp")

# A file with flags of its own cannot share them.
get_target_property(sources kiln SOURCES)
list(FILTER sources INCLUDE REGEX "\\.cpp$")
foreach(source IN LISTS sources)
  get_source_file_property(flags "${source}" TARGET_DIRECTORY kiln COMPILE_OPTIONS)
  if(flags)
    set_source_files_properties("${source}" TARGET_DIRECTORY kiln PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  endif()
endforeach()
