// The part of HIP's interface that is not shared with CUDA.
#pragma once

#include "runtime/backends/streams/api.hpp"

namespace kiln::runtime::hip {

using streams::Result;

inline constexpr unsigned host_coherent = 0x40000000;
inline constexpr int copy_by_address = 4;

/// The layout of `hipDeviceProp_t` from ROCm 6 on.
struct Properties {
  char name[256];
  char unused_identifiers[32];
  std::size_t memory_bytes;
  std::size_t local_bytes;
  int registers;
  int wavefront_size;
  std::size_t pitch;
  int max_group_items;
  int max_group_size[3];
  int max_groups[3];
  char unused_clocks_and_versions[40];
  int compute_units;
  char unused_features[260];
  int managed_memory;
  char unused_limits[504];
  /// Such as "gfx90a:sramecc+:xnack-".
  char architecture[256];
  char unused_rest[56];
};

struct OwnApi {
  const char* (*error_name)(Result result);
  const char* (*error_text)(Result result);
  Result (*error_reset)();
  Result (*version)(int* version);
  Result (*properties)(Properties* properties, int device);
  Result (*current_device)(int* device);
  Result (*set_device)(int device);
  Result (*enable_peer)(int peer, unsigned flags);
  Result (*copy)(void* to, const void* from, std::size_t bytes, int kind, streams::Stream stream);
  Result (*load_module)(streams::Module* module, const void* image);
};

}  // namespace kiln::runtime::hip
