file(GLOB harness CONFIGURE_DEPENDS harness/*.cpp)
add_library(bench_harness STATIC ${harness})
find_package(Threads REQUIRED)
target_link_libraries(bench_harness PUBLIC Threads::Threads)
target_include_directories(bench_harness PUBLIC . "${PROJECT_SOURCE_DIR}/examples")

file(GLOB rows CONFIGURE_DEPENDS rows/*.cpp)
add_library(bench_main OBJECT main.cpp)
target_link_libraries(bench_main PUBLIC bench_harness Kiln::kiln)
add_executable(kiln-bench)
target_link_libraries(kiln-bench PRIVATE bench_main)

# rows/groups.cpp is also the program bench_groups, which is built on request.
foreach(source IN LISTS rows)
  cmake_path(GET source STEM name)
  add_library(bench_${name}_object OBJECT "${source}")
  target_link_libraries(bench_${name}_object PUBLIC bench_harness Kiln::kiln)
  target_link_libraries(kiln-bench PRIVATE bench_${name}_object)
  add_executable(bench_${name} EXCLUDE_FROM_ALL)
  target_link_libraries(bench_${name} PRIVATE bench_main bench_${name}_object)
endforeach()

# The other file of the rows that time calls.
add_library(bench_materials STATIC problems/materials.cpp)
target_link_libraries(bench_materials PRIVATE bench_harness Kiln::kiln)
target_link_libraries(bench_calls_object PUBLIC bench_materials)

# The wide rows take minutes to compile and to lint, so they are a program of their own that is built on request.
file(GLOB wide_rows CONFIGURE_DEPENDS wide/*.cpp)
add_executable(kiln-bench-wide EXCLUDE_FROM_ALL ${wide_rows})
target_link_libraries(kiln-bench-wide PRIVATE bench_main)
set_target_properties(kiln-bench-wide PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# The matrix products are built on request too. products/compare_products.py runs them.
file(GLOB product_rows CONFIGURE_DEPENDS products/*.cpp)
add_executable(kiln-bench-products EXCLUDE_FROM_ALL ${product_rows})
target_link_libraries(kiln-bench-products PRIVATE bench_harness Kiln::kiln ${CMAKE_DL_LIBS})

# And the solvers, which linalg/compare_solvers.py runs.
add_executable(kiln-bench-linalg EXCLUDE_FROM_ALL linalg/rows.cpp)
target_link_libraries(kiln-bench-linalg PRIVATE bench_main)

# So are the transforms, which load their peers at run time.
add_executable(kiln-bench-fft EXCLUDE_FROM_ALL fft/main.cpp)
target_link_libraries(kiln-bench-fft PRIVATE Kiln::kiln ${CMAKE_DL_LIBS})

# Gradients against plain runs, which docs/gradients.md reports.
add_executable(kiln-bench-gradients EXCLUDE_FROM_ALL gradients/rows.cpp)
target_link_libraries(kiln-bench-gradients PRIVATE bench_main)

if(KILN_BUILD_TESTS)
  # Each row checks its result, so the small size is a test too. It takes too long for every run.
  if(KILN_LARGE_TESTS)
    kiln_add_device_tests(bench COMMAND kiln-bench --size small DEVICES cpu)
  else()
    kiln_add_device_tests(bench COMMAND kiln-bench --size small --filter kernel/ DEVICES cpu)
  endif()

  # Never built: it gives the linters and editors the compile commands of what growth/measure.py builds.
  add_library(bench_growth OBJECT EXCLUDE_FROM_ALL growth/data.cpp growth/kernels.cpp)
  target_link_libraries(bench_growth PRIVATE Kiln::kiln)

  # The peers are built where they run, by against-peers. This target lets the tests and linters see them.
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_FOUND)
    file(GLOB loops CONFIGURE_DEPENDS peers/openmp/*.cpp)
    add_executable(kiln-peers-openmp ${loops})
    target_compile_options(kiln-peers-openmp PRIVATE -O3 -march=native -fno-math-errno)
    find_library(KILN_HIGHWAY_SORT hwy_contrib REQUIRED)
    find_library(KILN_HIGHWAY hwy REQUIRED)
    target_link_libraries(kiln-peers-openmp PRIVATE bench_harness OpenMP::OpenMP_CXX "${KILN_HIGHWAY_SORT}" "${KILN_HIGHWAY}")
    target_include_directories(kiln-peers-openmp SYSTEM PRIVATE "${KILN_HIGHWAY_INCLUDE_DIR}")
  endif()
  add_library(bench_opencl_peers OBJECT peers/opencl/groups.cpp)
  target_link_libraries(bench_opencl_peers PRIVATE bench_harness)
  target_include_directories(bench_opencl_peers SYSTEM PRIVATE "${KILN_OPENCL_INCLUDE_DIR}")
endif()
