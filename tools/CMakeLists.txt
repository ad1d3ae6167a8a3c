if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/kiln-info.cpp")
  add_executable(kiln-info kiln-info.cpp)
  target_link_libraries(kiln-info PRIVATE kiln)
endif()
