# A library that answers as Metal.framework does, and runs MSL on the CPU. KILN_METAL_LIBRARY selects it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(metal_stand_in SHARED ${sources} "${PROJECT_SOURCE_DIR}/src/runtime/host/fiber.cpp"
                                             "${PROJECT_SOURCE_DIR}/src/runtime/host/stack_switch.cpp"
                                             "${PROJECT_SOURCE_DIR}/src/runtime/host/faults.cpp"
                                             "${PROJECT_SOURCE_DIR}/src/runtime/support.cpp"
                                             "${PROJECT_SOURCE_DIR}/src/runtime/process/gate.cpp")
set_target_properties(metal_stand_in PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(metal_stand_in PRIVATE . "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
target_include_directories(metal_stand_in SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(metal_stand_in PRIVATE STAND_IN_INCLUDE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/include")
# The folder also has GCC's intrinsics, which must not hide clang's.
target_compile_options(metal_stand_in PRIVATE "-idirafter${KILN_OBJC_INCLUDE_DIR}")
target_link_libraries(metal_stand_in PRIVATE objc "${KILN_CLANG_LIBRARY}" LLVM)
target_link_options(metal_stand_in PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
if(KILN_SANITIZERS)
  # Callers know its functions, as they do Metal's, by their own names for the pointer types.
  target_compile_options(metal_stand_in PRIVATE -fno-sanitize=function)
else()
  # A sanitizer's runtime would be undefined, as it is in the program.
  target_link_options(metal_stand_in PRIVATE LINKER:-z,defs)
endif()

# Only the simulated GPU's own speed matters, and most of all the check of each access, which is thus inlined.
set_target_properties(metal_stand_in PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(gpu/access.cpp gpu/dispatch.cpp PROPERTIES UNITY_GROUP gpu)
list(FILTER sources EXCLUDE REGEX "/stand_in/gpu/")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-O0;-DNDEBUG")
