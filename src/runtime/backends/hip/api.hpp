// The part of HIP's interface that is not shared with CUDA.
#pragma once

#include "runtime/backends/streams/api.hpp"

namespace kiln::runtime::hip {

using streams::Result;

inline constexpr unsigned host_coherent = 0x40000000;
inline constexpr int copy_by_address = 4;

/// What the symbol `hipGetDeviceProperties` fills in. ROCm 6 gave its new layout a new symbol and kept this.
struct Properties {
  char name[256];
  std::size_t memory_bytes;
  std::size_t local_bytes;
  int registers;
  int wavefront_size;
  int max_group_items;
  int max_group_size[3];
  int max_groups[3];
  char unused_clocks_and_versions[28];
  int compute_units;
  char unused_features[56];
  /// Such as "gfx90a:sramecc+:xnack-".
  char architecture[256];
  char unused_limits[120];
  int managed_memory;
  /// With room to spare.
  char unused_rest[1024];
};

struct OwnApi {
  const char* (*error_name)(Result result);
  const char* (*error_text)(Result result);
  Result (*version)(int* version);
  Result (*properties)(Properties* properties, int device);
  Result (*current_device)(int* device);
  Result (*set_device)(int device);
  Result (*enable_peer)(int peer, unsigned flags);
  Result (*copy)(void* to, const void* from, std::size_t bytes, int kind, streams::Stream stream);
  Result (*load_module)(streams::Module* module, const void* image);
};

}  // namespace kiln::runtime::hip
