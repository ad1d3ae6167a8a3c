# Only the Khronos headers: the ICD loader is opened at run time.
find_path(KILN_OPENCL_INCLUDE_DIR CL/cl_ext.h PATH_SUFFIXES opt/opencl-headers/include REQUIRED)
target_include_directories(kiln SYSTEM PRIVATE "${KILN_OPENCL_INCLUDE_DIR}")
