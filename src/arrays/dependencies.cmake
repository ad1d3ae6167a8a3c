find_path(KILN_HIGHWAY_INCLUDE_DIR hwy/contrib/sort/vqsort.h REQUIRED)
find_library(KILN_HIGHWAY_SORT hwy_contrib REQUIRED)
target_include_directories(kiln SYSTEM PRIVATE "${KILN_HIGHWAY_INCLUDE_DIR}")
target_link_libraries(kiln PRIVATE "${KILN_HIGHWAY_SORT}")
