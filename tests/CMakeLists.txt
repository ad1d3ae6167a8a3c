file(GLOB_RECURSE conformance_tests CONFIGURE_DEPENDS conformance/*_test.cpp)
if(conformance_tests)
  include(Conformance.cmake)
endif()

# What `make sanitize` builds. The load tests are part of the conformance suite, so only it runs them apart.
add_custom_target(kiln_sanitized)
set(load_tests conformance_load --gtest_brief=1 --gtest_filter=-*Large*)
if(TARGET conformance_load)
  add_dependencies(kiln_sanitized conformance_load kiln-info)
  add_test(NAME load CONFIGURATIONS Sanitize COMMAND ${load_tests})
endif()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
if(KILN_HOST)
  # The others test the plugin and the tools, which are the host's.
  list(FILTER suites INCLUDE REGEX "/(cpu|examples|io|mpi|process|tools)/CMakeLists.txt$")
endif()
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
