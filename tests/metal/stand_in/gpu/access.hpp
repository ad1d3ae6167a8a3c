// Checks each memory access of a dispatch, and finds the host memory behind it.
#pragma once

#include <unordered_map>
#include <vector>

#include "gpu/dispatch.hpp"

namespace stand_in {

struct Access {
  std::uint64_t address;
  Space space;
  std::uint32_t bytes;
  std::uint32_t alignment;
  bool writes;
  bool is_atomic;
};

class Memory {
 public:
  Memory(const Dispatch& dispatch, std::span<const Grants* const> grants);

  /// The value of a parameter that is a pointer.
  std::uint64_t argument(std::size_t parameter) const { return arguments_[parameter]; }

  void start_group();
  /// `flags` is a `mem_flags`.
  void pass_barrier(std::uint32_t flags);
  /// Throws a `Fault` if Metal does not allow the access, or does not say what it would read.
  std::byte* reach(const Access& access, std::uint32_t thread);

 private:
  struct Window {
    std::uint64_t base = ~std::uint64_t{0};
    std::byte* host = nullptr;
    std::size_t bytes = 0;
    std::uint64_t usage = 0;
  };

  struct GroupWrite {
    std::uint64_t address;
    std::uint32_t thread;
    bool is_local;
  };

  struct DeviceWrite {
    std::uint64_t group;
    bool is_coherent;
  };

  std::byte* reach_local(const Access& access);
  std::byte* reach_buffer(const Access& access);
  Window find_window(std::uint64_t base);
  void check_barriers(const Access& access, std::uint32_t thread);
  void check_coherence(const Access& access);

  const Kernel& kernel_;
  std::size_t dispatch_number_;
  std::span<const Grants* const> grants_;
  std::vector<std::uint64_t> arguments_;
  std::vector<Window> bound_;
  std::array<Window, 64> recent_;
  std::vector<std::shared_ptr<Storage>> held_;
  std::vector<std::byte> local_;

  std::uint64_t group_ = 0;
  /// Writes since the last barrier; and those, by address, that a barrier has passed without ordering them.
  std::vector<GroupWrite> recent_writes_;
  std::unordered_map<std::uint64_t, GroupWrite> unordered_writes_;
  /// Kept only for kernels with fences, since no other can pass plain data between groups.
  std::unordered_map<std::uint64_t, DeviceWrite> device_writes_;
};

}  // namespace stand_in
