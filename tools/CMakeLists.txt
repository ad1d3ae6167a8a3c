add_executable(kiln-info kiln-info.cpp)
target_link_libraries(kiln-info PRIVATE kiln)

if(KILN_HAS_PLUGIN)
  list(JOIN KILN_AVAILABLE_TARGETS "," KILN_TARGET_LIST)
  list(JOIN KILN_TARGET_VALUES "," KILN_TARGET_VALUE_LIST)
  list(JOIN KILN_FRONT_END_FLAGS " " KILN_FRONT_END_FLAG_LIST)
  configure_file(kiln-c++.in kiln-c++.configured @ONLY)
  # Copied anew with each new plugin, because a compiler cache knows a compiler by its time stamp.
  add_custom_command(OUTPUT "${KILN_COMPILER}"
                     COMMAND "${CMAKE_COMMAND}" -E copy kiln-c++.configured "${KILN_COMPILER}"
                     DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/kiln-c++.configured" kiln_plugin VERBATIM)
  add_custom_target(kiln-c++ ALL DEPENDS "${KILN_COMPILER}")
  add_dependencies(kiln-c++ kiln)
  if(TARGET kiln-hdf5)
    add_dependencies(kiln-c++ kiln-hdf5)
  endif()
endif()
