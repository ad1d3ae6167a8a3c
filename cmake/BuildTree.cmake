# Makes the build tree usable as it stands: through Kiln::kiln, and through bin/kiln-c++.
# The folder also gets a generated header, which must not land among the sources through a link.
if(IS_SYMLINK "${PROJECT_BINARY_DIR}/include")
  file(REMOVE "${PROJECT_BINARY_DIR}/include")
endif()
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/include")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include/kiln" "${PROJECT_BINARY_DIR}/include/kiln" SYMBOLIC)

set(kiln_parts LIBRARY kiln STATIC_LIBRARY kiln-static AVAILABLE_TARGETS ${KILN_AVAILABLE_TARGETS} TARGET_VALUES ${KILN_TARGET_VALUES})
if(KILN_BUILDS_PLUGIN)
  # The empty generator expression keeps multi-configuration generators from appending a folder.
  set_target_properties(kiln_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/kiln$<0:>")
  set(KILN_PLUGIN_FILE "${PROJECT_BINARY_DIR}/lib/kiln/kiln-plugin${CMAKE_SHARED_MODULE_SUFFIX}")
  # Ninja matches an absolute path in a depfile with a custom command's output, but not with a linker's.
  set(stamp "${PROJECT_BINARY_DIR}/kiln-plugin.stamp")
  add_custom_command(OUTPUT "${stamp}" COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}" DEPENDS kiln_plugin VERBATIM)
  add_custom_target(kiln_plugin_stamp DEPENDS "${stamp}")
  kiln_define_target(${kiln_parts} PLUGIN "${KILN_PLUGIN_FILE}" STAMP "${stamp}")
  add_dependencies(Kiln::kiln kiln_plugin_stamp)
elseif(KILN_HOST)
  set(KILN_PLUGIN_FILE "${KILN_HOST}/lib/kiln/kiln-plugin.so")
  kiln_define_target(${kiln_parts} PLUGIN "${KILN_PLUGIN_FILE}" STAMP "${KILN_PLUGIN_FILE}")
else()
  kiln_define_target(${kiln_parts})
endif()

# What kiln-c++ and the pkg-config files are made from.
set(KILN_COMPILER "${PROJECT_BINARY_DIR}/bin/kiln-c++")
