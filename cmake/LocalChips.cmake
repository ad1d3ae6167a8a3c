# Builds the tests, examples and benchmarks for this machine's AMD GPUs, unless KILN_HIP_ARCH names chips.
if(NOT KILN_HIP_ARCH)
  file(GLOB nodes /sys/class/kfd/kfd/topology/nodes/*/properties)
  foreach(node IN LISTS nodes)
    # A container may not read the nodes of GPUs that it was not given, which would be an error for file().
    execute_process(COMMAND cat "${node}" OUTPUT_VARIABLE properties ERROR_QUIET)
    # The last four digits are two numbers, which a chip's name has in hexadecimal: 90010 is gfx90a.
    if(properties MATCHES "gfx_target_version (9|[1-9][0-9])([0-9][0-9])([0-9][0-9])\n")
      set(major ${CMAKE_MATCH_1})
      math(EXPR rest "256 + ${CMAKE_MATCH_2} * 16 + ${CMAKE_MATCH_3}" OUTPUT_FORMAT HEXADECIMAL)
      string(SUBSTRING ${rest} 3 2 rest)
      list(APPEND KILN_HIP_ARCH gfx${major}${rest})
    endif()
  endforeach()
endif()
