# Defines Kiln::kiln, for an installed package and for a build tree alike.
#
# A target that links Kiln::kiln is steered by these properties. Each defaults to the variable of the same name.
#   KILN_TARGETS    names from kiln/detail/abi/targets.def, such as cuda, or all
#   KILN_OPTIONS    bounds-checks, fast-math, strict-math
#   KILN_CUDA_ARCH  NVIDIA architectures, such as sm_80;sm_90; none older than these is supported
#   KILN_HIP_ARCH   the AMD chips to compile for, such as gfx90a
#   KILN_DUMP       a folder for each kernel's IR and target code
#   KILN_STATIC     whether a program holds libkiln and the C++ library, and so runs without them
cmake_policy(VERSION 3.25)

# What the plugin needs from clang. The remark matches no pass: it has clang track source lines without emitting debug
# information. The other two have it say which class a virtual call names, and which classes a vtable serves.
set(KILN_FRONT_END_FLAGS -Rpass=kiln-locations -Xclang=-fwhole-program-vtables -Xclang=-flto-unit)

# Sets `result` to the name of the platform that the project is built for, as kiln-c++ spells it too: x86_64-linux,
# aarch64-macos, aarch64-linux-libc++. A libkiln serves only its own.
function(kiln_platform result)
  set(processor "${CMAKE_SYSTEM_PROCESSOR}")
  if(APPLE AND CMAKE_OSX_ARCHITECTURES)
    list(GET CMAKE_OSX_ARCHITECTURES 0 processor)
  endif()
  string(REGEX REPLACE "^arm64$" aarch64 processor "${processor}")
  if(APPLE)
    set(${result} ${processor}-macos PARENT_SCOPE)
  elseif(CMAKE_CXX_FLAGS MATCHES "-stdlib=libc\\+\\+" OR "c++" IN_LIST CMAKE_CXX_IMPLICIT_LINK_LIBRARIES)
    set(${result} ${processor}-linux-libc++ PARENT_SCOPE)
  else()
    set(${result} ${processor}-linux PARENT_SCOPE)
  endif()
endfunction()

# Sets `result` to whether the plugin is to be used with the project's C++ compiler.
function(kiln_check_compiler result)
  if(DEFINED KILN_USE_PLUGIN AND NOT KILN_USE_PLUGIN)
    set(${result} OFF PARENT_SCOPE)
  elseif(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    message(STATUS "Kiln: the compiler is not clang 22, so kernels run on the CPU alone")
    set(${result} OFF PARENT_SCOPE)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^22\\.")
    set(${result} ON PARENT_SCOPE)
  else()
    message(FATAL_ERROR "Kiln needs clang 22, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_ID} "
                        "${CMAKE_CXX_COMPILER_VERSION}: pass -DCMAKE_CXX_COMPILER=clang++-22, or "
                        "-DKILN_USE_PLUGIN=OFF to run on the CPU alone.")
  endif()
endfunction()

function(kiln_default_targets result)
  if(APPLE)
    set(${result} cpu,metal PARENT_SCOPE)
  else()
    set(${result} cpu,cuda PARENT_SCOPE)
  endif()
endfunction()

# kiln_define_target(LIBRARY target STATIC_LIBRARY target AVAILABLE_TARGETS name... TARGET_VALUES value...
#                    [PLUGIN file STAMP file])
# Objects are rebuilt when the STAMP file changes.
function(kiln_define_target)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "LIBRARY;STATIC_LIBRARY;PLUGIN;STAMP" "AVAILABLE_TARGETS;TARGET_VALUES")
  add_library(Kiln::kiln INTERFACE IMPORTED GLOBAL)
  target_link_libraries(Kiln::kiln INTERFACE
                        "$<IF:$<BOOL:$<TARGET_PROPERTY:KILN_DETAIL_STATIC>>,${arg_STATIC_LIBRARY},${arg_LIBRARY}>")
  target_compile_features(Kiln::kiln INTERFACE cxx_std_20)
  set_target_properties(Kiln::kiln PROPERTIES KILN_AVAILABLE_TARGETS "${arg_AVAILABLE_TARGETS}"
                                              KILN_TARGET_VALUES "${arg_TARGET_VALUES}")
  set(flags "$<TARGET_PROPERTY:KILN_DETAIL_FLAGS>")
  if(APPLE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # With C++20's modules on, the <math.h> of macOS 27 and the <cfloat> of libc++ 22 break each other.
    list(APPEND flags -fno-cxx-modules)
  endif()
  if(arg_PLUGIN)
    set_target_properties(Kiln::kiln PROPERTIES KILN_PLUGIN "${arg_PLUGIN}")
    # -fplugin makes the plugin's options known, and makes ccache hash the file.
    set(plugin_flags "-fplugin=${arg_PLUGIN}" "-fpass-plugin=${arg_PLUGIN}" ${KILN_FRONT_END_FLAGS}
        "SHELL:-Xclang \"-fdepfile-entry=${arg_STAMP}\"")
    list(APPEND flags ${plugin_flags})
    # Kernels may call C too.
    if(CMAKE_C_COMPILER_ID STREQUAL "Clang" AND CMAKE_C_COMPILER_VERSION MATCHES "^22\\.")
      target_compile_options(Kiln::kiln INTERFACE "$<$<COMPILE_LANGUAGE:C>:${plugin_flags}>")
    endif()
    # The link step. As a library it also passes through a static one, which a link option does only under a policy.
    cmake_path(GET arg_PLUGIN PARENT_PATH plugin_folder)
    target_link_libraries(Kiln::kiln INTERFACE "-B\"${plugin_folder}/linkers\"")
  endif()
  target_compile_options(Kiln::kiln INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
  # Generator expressions can neither add nor report errors, so the properties are read once all are set.
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _kiln_resolve_folder "${CMAKE_SOURCE_DIR}")
endfunction()

function(_kiln_resolve_folder folder)
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    _kiln_resolve_target(${target} "${folder}")
  endforeach()
  get_property(children DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _kiln_resolve_folder("${child}")
  endforeach()
endfunction()

# Turns a target's settings into compiler flags.
function(_kiln_resolve_target target folder)
  foreach(name TARGETS OPTIONS CUDA_ARCH HIP_ARCH DUMP STATIC)
    get_property(is_set TARGET ${target} PROPERTY KILN_${name} SET)
    if(is_set)
      get_property(${name} TARGET ${target} PROPERTY KILN_${name})
    else()
      get_directory_property(${name} DIRECTORY "${folder}" DEFINITION KILN_${name})
    endif()
  endforeach()
  if(STATIC)
    set_target_properties(${target} PROPERTIES KILN_STATIC ON KILN_DETAIL_STATIC ON)
  endif()
  _kiln_sum_targets(targets "${TARGETS}")
  _kiln_sum_options(options "${OPTIONS}")

  set(flags -DKILN_OPTIONS=${options})
  get_target_property(plugin Kiln::kiln KILN_PLUGIN)
  if(plugin)
    list(APPEND flags -DKILN_TARGETS=${targets})
    math(EXPR math_mode "${options} & 6")
    if(math_mode)
      list(APPEND flags "SHELL:-mllvm -kiln-math-mode=${math_mode}")
    endif()
    if(CUDA_ARCH)
      list(JOIN CUDA_ARCH "," architectures)
      list(APPEND flags "SHELL:-mllvm -kiln-cuda-arch=${architectures}")
    endif()
    if(HIP_ARCH)
      list(JOIN HIP_ARCH "," chips)
      list(APPEND flags "SHELL:-mllvm -kiln-hip-arch=${chips}" "-DKILN_HIP_CHIPS=\"${chips}\"")
    endif()
    if(DUMP)
      list(APPEND flags "SHELL:-mllvm \"-kiln-dump=${DUMP}\"")
    endif()
  else()
    if(NOT APPLE)
      # Otherwise a huge private array could step over the guard of an item's stack. Apple's compilers always probe.
      list(APPEND flags -fstack-clash-protection)
    endif()
    if(OPTIONS MATCHES "strict-math")
      list(APPEND flags -ffp-contract=off)
    endif()
  endif()
  set_property(TARGET ${target} PROPERTY KILN_DETAIL_FLAGS "${flags}")
endfunction()

function(_kiln_sum_targets result names)
  get_target_property(available Kiln::kiln KILN_AVAILABLE_TARGETS)
  get_target_property(values Kiln::kiln KILN_TARGET_VALUES)
  if(NOT names)
    kiln_default_targets(names)
  endif()
  string(REPLACE "," ";" names "cpu;${names}")
  list(TRANSFORM names REPLACE "^all$" "${available}")
  _kiln_sum(sum KILN_TARGETS "${names}" "${available}" "${values}")
  set(${result} ${sum} PARENT_SCOPE)
endfunction()

function(_kiln_sum_options result names)
  string(REPLACE "," ";" names "${names}")
  if("fast-math" IN_LIST names AND "strict-math" IN_LIST names)
    message(FATAL_ERROR "KILN_OPTIONS cannot hold both fast-math and strict-math.")
  endif()
  # The values of KernelOption, in kiln/detail/abi/records.hpp.
  _kiln_sum(sum KILN_OPTIONS "${names}" "bounds-checks;fast-math;strict-math" "1;2;4")
  set(${result} ${sum} PARENT_SCOPE)
endfunction()

# `values` has one for each name that is `allowed`.
function(_kiln_sum result setting names allowed values)
  set(sum 0)
  foreach(name IN LISTS names)
    if(NOT name IN_LIST allowed)
      list(JOIN allowed ", " choices)
      message(FATAL_ERROR "${setting} holds '${name}', which is not one of ${choices}.")
    endif()
    list(FIND allowed "${name}" position)
    list(GET values ${position} value)
    math(EXPR sum "${sum} | ${value}")
  endforeach()
  set(${result} ${sum} PARENT_SCOPE)
endfunction()
