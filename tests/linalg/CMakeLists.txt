# The solvers in every type and at many sizes. It takes minutes, so it is built and run on request.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kiln-linalg-wide EXCLUDE_FROM_ALL ${sources})
target_link_libraries(kiln-linalg-wide PRIVATE conformance_harness ${CMAKE_DL_LIBS})
set_target_properties(kiln-linalg-wide PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
