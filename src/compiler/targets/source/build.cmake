add_custom_command(OUTPUT soft_float_text.inc
  COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/math/soft_float.cl -DNAME=soft_float_text
          -DOUTPUT=soft_float_text.inc -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_bytes.cmake
  DEPENDS math/soft_float.cl embed_bytes.cmake
  VERBATIM)
target_sources(kiln_compiler PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/soft_float_text.inc)
