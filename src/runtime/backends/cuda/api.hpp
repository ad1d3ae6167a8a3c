// The part of the CUDA driver's interface that is not shared with HIP.
#pragma once

#include "runtime/backends/streams/api.hpp"

namespace kiln::runtime::cuda {

using streams::Result;

inline constexpr Result stub_library = 34;
inline constexpr Result unsupported_ptx_version = 222;

enum DeviceAttribute : int {
  max_group_items = 1,
  max_group_x = 2,   // then y and z
  max_groups_x = 5,  // then y and z
  warp_size = 10,
  multiprocessors = 16,
  capability_major = 75,
  capability_minor = 76,
  concurrent_managed_access = 89,
  max_local_bytes_on_request = 97,
};

enum JitOption : int { error_log = 5, error_log_bytes = 6 };
enum LinkInput : int { ptx_input = 1 };
using Link = struct OpaqueLink*;

struct OwnApi {
  Result (*error_name)(Result result, const char** name);
  Result (*error_text)(Result result, const char** text);
  Result (*device)(int* device, int ordinal);
  Result (*device_name)(char* name, int capacity, int device);
  Result (*device_memory)(std::size_t* bytes, int device);
  Result (*device_attribute)(int* value, int attribute, int device);
  Result (*retain_primary_context)(streams::Context* context, int device);
  Result (*current_context)(streams::Context* context);
  Result (*make_current)(streams::Context context);
  Result (*enable_peer)(streams::Context peer, unsigned flags);
  Result (*copy)(void* to, const void* from, std::size_t bytes, streams::Stream stream);
  Result (*load_module)(streams::Module* module, const void* image, unsigned count, JitOption* options,
                        void** values);
  Result (*create_link)(unsigned count, JitOption* options, void** values, Link* link);
  Result (*add_to_link)(Link link, LinkInput kind, void* input, std::size_t bytes, const char* name,
                        unsigned count, JitOption* options, void** values);
  Result (*complete_link)(Link link, void** machine_code, std::size_t* bytes);
  Result (*destroy_link)(Link link);
  Result (*set_function_attribute)(streams::Function function, streams::FunctionAttribute attribute,
                                   int value);
};

}  // namespace kiln::runtime::cuda
