# Writes the scalar functions of one of libclc's files to <name>.inc, as an array of that name. They become part of
# the plugin, which then needs no libclc where it is installed. The array holds one byte if the file cannot be read.
function(kiln_embed_libclc name file)
  set(input "${KILN_LIBCLC_DIR}/${file}")
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  file(TIMESTAMP "${input}" changed)
  if(EXISTS "${output}.inc" AND "${KILN_EMBEDDED_${name}}" STREQUAL "${input} ${changed}")
    return()
  endif()
  # The mangled names of functions of one or two numbers.
  set(letters "??")
  foreach(length RANGE 3 9)
    string(APPEND letters "?")
    foreach(parameters f d ff dd fi di)
      list(APPEND wanted "_Z${length}${letters}${parameters}")
    endforeach()
  endforeach()
  list(JOIN wanted "," wanted)
  execute_process(COMMAND "${LLVM_TOOLS_BINARY_DIR}/opt" -passes=internalize,globaldce
                          "-internalize-public-api-list=${wanted}" "${input}" -o "${output}.bc"
                  RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(WARNING "Kiln: libclc 22's ${file} was not found, so GPU kernels that need it for <cmath> will not "
                    "compile. Install libclc 22, or name its folder with -DKILN_LIBCLC_DIR.")
    file(WRITE "${output}.bc" " ")
  endif()
  execute_process(COMMAND "${CMAKE_COMMAND}" "-DINPUT=${output}.bc" -DNAME=${name} "-DOUTPUT=${output}.inc"
                          -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed_bytes.cmake" COMMAND_ERROR_IS_FATAL ANY)
  set(KILN_EMBEDDED_${name} "${input} ${changed}" CACHE INTERNAL "")
endfunction()
