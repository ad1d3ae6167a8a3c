# Kernels can call a library that is built with Kiln::kiln.
add_library(impact_materials STATIC materials.cpp)
target_link_libraries(impact_materials PRIVATE Kiln::kiln)
target_include_directories(impact_materials PUBLIC . ..)

add_executable(example_impact main.cpp solver.cpp)
target_link_libraries(example_impact PRIVATE impact_materials Kiln::kiln)

# The twin needs no Kiln.
add_executable(example_impact_serial main.cpp serial/solver.cpp materials.cpp)
target_include_directories(example_impact_serial PRIVATE serial . ..)

foreach(name impact impact_serial)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/examples")
endforeach()

if(KILN_BUILD_TESTS)
  kiln_add_device_tests(example.impact COMMAND "${PROJECT_SOURCE_DIR}/tests/examples/twins.sh"
                        "$<TARGET_FILE:example_impact>" "$<TARGET_FILE:example_impact_serial>")
endif()
