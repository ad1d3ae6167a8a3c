# libkiln.a, from the very objects of the shared library, those of its object libraries included.
set(kiln_objects "$<TARGET_OBJECTS:kiln>;$<TARGET_GENEX_EVAL:kiln,$<TARGET_PROPERTY:kiln,SOURCES>>")
add_library(kiln-static STATIC "$<FILTER:${kiln_objects},INCLUDE,\\.o$>")
add_dependencies(kiln-static kiln)
set_target_properties(kiln-static PROPERTIES OUTPUT_NAME kiln EXPORT_NAME static_runtime LINKER_LANGUAGE CXX
                                             ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_compile_features(kiln-static INTERFACE cxx_std_20)
target_include_directories(kiln-static INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
# On Linux the C++ library goes into the program too. The C library stays shared, since drivers need it.
set(KILN_STATIC_FLAGS -static-libstdc++ -static-libgcc -pthread -ldl)
target_link_libraries(kiln-static INTERFACE "$<$<PLATFORM_ID:Linux>:${KILN_STATIC_FLAGS}>")

# A shared library starts before the program's globals are made, and ends after them. This one must too.
if(APPLE)
  # Mach-O runs initializers in the order of the link, in which options come first.
  target_link_options(kiln-static INTERFACE "LINKER:-force_load,$<TARGET_FILE:kiln-static>")
else()
  # ELF runs those with a number first.
  add_custom_command(TARGET kiln-static POST_BUILD VERBATIM
                     COMMAND "${CMAKE_OBJCOPY}" --rename-section .init_array=.init_array.00101
                             --rename-section .fini_array=.fini_array.00101 "$<TARGET_FILE:kiln-static>")
  # As for the shared library: worker threads and exit handlers outlive any library that holds this one.
  target_link_options(kiln-static INTERFACE "$<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>:LINKER:-z,nodelete>")
endif()
