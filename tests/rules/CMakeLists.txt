# The rule of every array function. It takes long to compile, so it is built on request: see docs/gradient-rules.md.
if(NOT KILN_HAS_PLUGIN)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(gradient_rules EXCLUDE_FROM_ALL ${sources})
target_link_libraries(gradient_rules PRIVATE conformance_harness)
