add_executable(kiln-info kiln-info.cpp)
target_link_libraries(kiln-info PRIVATE kiln)

if(KILN_BUILDS_PLUGIN)
  list(JOIN KILN_AVAILABLE_TARGETS "," KILN_TARGET_LIST)
  list(JOIN KILN_TARGET_VALUES "," KILN_TARGET_VALUE_LIST)
  list(JOIN KILN_FRONT_END_FLAGS " " KILN_FRONT_END_FLAG_LIST)
  list(JOIN KILN_STATIC_FLAGS " " KILN_STATIC_FLAG_LIST)
  configure_file(kiln-c++.in kiln-c++.configured @ONLY)
  # Copied anew with each new plugin, because a compiler cache knows a compiler by its time stamp.
  add_custom_command(OUTPUT "${KILN_COMPILER}"
                     COMMAND "${CMAKE_COMMAND}" -E copy kiln-c++.configured "${KILN_COMPILER}"
                     DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/kiln-c++.configured" kiln_plugin VERBATIM)
  add_custom_target(kiln-c++ ALL DEPENDS "${KILN_COMPILER}")
  add_dependencies(kiln-c++ kiln kiln-static)
  if(TARGET kiln-hdf5)
    add_dependencies(kiln-c++ kiln-hdf5)
  endif()

  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/kiln")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/self_test" "${PROJECT_BINARY_DIR}/share/kiln/self_test" SYMBOLIC)
  # Never built: the self-test compiles this where it runs. The target shows it to the linters and editors.
  add_library(self_test OBJECT EXCLUDE_FROM_ALL self_test/main.cpp)
  target_link_libraries(self_test PRIVATE kiln)
endif()
