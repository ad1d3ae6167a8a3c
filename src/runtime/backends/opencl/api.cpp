#include "runtime/backends/opencl/api.hpp"

#include "runtime/backend.hpp"
#include "runtime/libraries/shared_library.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime::opencl {
namespace {

SharedLibrary open_loader() { return {"libOpenCL.so.1", "libOpenCL.so"}; }

Api load() {
  const SharedLibrary loader = open_loader();
  Api functions{};
#define KILN_OPENCL_BIND(function) loader.bind(functions.function, #function);
  KILN_OPENCL_FUNCTIONS(KILN_OPENCL_BIND)
#undef KILN_OPENCL_BIND
  return functions;
}

std::string_view meaning_of(cl_int result) {
  switch (result) {
    case CL_DEVICE_NOT_AVAILABLE:
      return "the device is not available";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      return "the device is out of memory";
    case CL_OUT_OF_RESOURCES:
      return "the device is out of resources, or a kernel made an invalid access";
    case CL_OUT_OF_HOST_MEMORY:
      return "the host is out of memory";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
    case CL_INVALID_COMMAND_QUEUE:
      return "earlier work failed, perhaps by an invalid access";
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE:
      return "the driver refused the group size";
    default:
      return "the driver reported a failure";
  }
}

std::string describe(cl_int result, std::string_view action) {
  return concat("OpenCL could not ", action, ": ", meaning_of(result), " (error ", result, ")");
}

}  // namespace

const Api& api() {
  static const Api functions = load();
  return functions;
}

cl_int specialize(cl_program program, cl_uint constant, std::size_t bytes, const void* value) {
  decltype(&clSetProgramSpecializationConstant) function = nullptr;
  open_loader().bind(function, "clSetProgramSpecializationConstant");
  return function(program, constant, bytes, value);
}

void check(cl_int result, std::string_view action) {
  if (result == CL_MEM_OBJECT_ALLOCATION_FAILURE) throw OutOfMemory(describe(result, action));
  check_queued(result, action);
}

void check_queued(cl_int result, std::string_view action) {
  if (result != CL_SUCCESS) fail(describe(result, action));
}

void check_answer(cl_int result) {
  if (result == CL_OUT_OF_RESOURCES || result == CL_OUT_OF_HOST_MEMORY) check(result, "answer a query");
}

bool has_extension(cl_device_id device, std::string_view name) {
  return concat(" ", device_info<std::string>(device, CL_DEVICE_EXTENSIONS), " ")
             .find(concat(" ", name, " ")) != std::string::npos;
}

}  // namespace kiln::runtime::opencl
