file(GLOB harness CONFIGURE_DEPENDS harness/*.cpp)
add_library(bench_harness STATIC ${harness})
target_include_directories(bench_harness PUBLIC . "${PROJECT_SOURCE_DIR}/examples")

# The benchmarks run on every kind of device.
if(NOT DEFINED KILN_TEST_TARGETS)
  set(KILN_TARGETS all)
else()
  set(KILN_TARGETS "${KILN_TEST_TARGETS}")
endif()

file(GLOB rows CONFIGURE_DEPENDS rows/*.cpp)
add_executable(kiln-bench main.cpp)
target_link_libraries(kiln-bench PRIVATE bench_harness Kiln::kiln)

# rows/groups.cpp is also the program bench_groups, which is built on request.
foreach(source IN LISTS rows)
  cmake_path(GET source STEM name)
  add_library(bench_${name}_object OBJECT "${source}")
  target_link_libraries(bench_${name}_object PUBLIC bench_harness Kiln::kiln)
  target_link_libraries(kiln-bench PRIVATE bench_${name}_object)
  add_executable(bench_${name} EXCLUDE_FROM_ALL main.cpp)
  target_link_libraries(bench_${name} PRIVATE bench_${name}_object)
endforeach()

# The peers are built where they run, by scripts/run-benchmarks. This target lets the tests and linters see them.
if(KILN_BUILD_TESTS)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_FOUND)
    file(GLOB loops CONFIGURE_DEPENDS peers/openmp/*.cpp)
    add_executable(kiln-peers-openmp ${loops})
    target_compile_options(kiln-peers-openmp PRIVATE -O3 -march=native)
    target_link_libraries(kiln-peers-openmp PRIVATE bench_harness OpenMP::OpenMP_CXX)
  endif()
endif()
