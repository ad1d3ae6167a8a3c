add_executable(on-device tools/on_device.cpp)
target_link_libraries(on-device PRIVATE kiln)

file(GLOB_RECURSE conformance_tests CONFIGURE_DEPENDS conformance/*_test.cpp)
if(conformance_tests)
  include(Conformance.cmake)
endif()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
