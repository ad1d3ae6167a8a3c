# Only Highway's headers: see highway.hpp.
find_path(KILN_HIGHWAY_INCLUDE_DIR hwy/contrib/sort/vqsort-inl.h REQUIRED)
target_include_directories(kiln SYSTEM PRIVATE "${KILN_HIGHWAY_INCLUDE_DIR}")
# With a sanitizer, debug information or Highway's own assertions, its sorting networks take minutes to compile.
file(GLOB quicksorts "${CMAKE_CURRENT_LIST_DIR}/quicksort/*.cpp")
set_source_files_properties(${quicksorts} PROPERTIES COMPILE_OPTIONS "-DNDEBUG;-g0;-fno-sanitize=all")
