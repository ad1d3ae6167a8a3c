# Which platform libkiln is built for, and whether the plugin is built too or is that of KILN_HOST.
kiln_platform(KILN_PLATFORM)

if(KILN_HOST)
  if(NOT KILN_HAS_PLUGIN)
    message(FATAL_ERROR "KILN_HOST lends its plugin, which needs clang 22 and KILN_USE_PLUGIN.")
  elseif(NOT EXISTS "${KILN_HOST}/lib/kiln/kiln-plugin.so")
    message(FATAL_ERROR "KILN_HOST is ${KILN_HOST}, which has no lib/kiln/kiln-plugin.so: build or install Kiln there first.")
  endif()
  set(KILN_BUILDS_PLUGIN OFF)
  # It is installed into the host's prefix, where kiln-c++ and find_package look here.
  set(KILN_LIBRARY_FOLDER lib/kiln/${KILN_PLATFORM})
  set(KILN_PROGRAM_FOLDER ${KILN_LIBRARY_FOLDER})
  string(REPLACE "/../lib" "" CMAKE_INSTALL_RPATH "${CMAKE_INSTALL_RPATH}")
else()
  if(KILN_HAS_PLUGIN AND CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "The plugin runs on this machine, so a build for another cannot make it. Pass -DKILN_HOST= with "
                        "a Kiln that is built for this machine, or -DKILN_USE_PLUGIN=OFF to run on the CPU alone.")
  endif()
  set(KILN_BUILDS_PLUGIN ${KILN_HAS_PLUGIN})
  set(KILN_LIBRARY_FOLDER lib)
  set(KILN_PROGRAM_FOLDER bin)
endif()

if(KILN_PLATFORM MATCHES "-libc\\+\\+$")
  set(KILN_PLATFORM_FLAG -stdlib=libc++)
endif()
