// A launch that can be run again on copies of its arrays, as the checkpoints of a gradient need.
#pragma once

#include <optional>
#include <string>

#include "runtime/launch/block.hpp"
#include "runtime/queue/observer.hpp"

namespace kiln::runtime {

class KeptLaunch {
 public:
  /// Copies the arguments, and the host's data that the kernel reads. There is none if the kernel reaches
  /// memory by other ways than pointers among those, or stores such pointers.
  static std::optional<KeptLaunch> of(const Operation& operation);

  /// Runs it with `move(pointer)` in place of each word that may be a pointer. `uses` says where they lead.
  void run(const Queue& queue, const std::function<std::uintptr_t(std::uintptr_t)>& move, Uses uses) const;

 private:
  KeptLaunch() = default;

  KernelDescriptor* kernel_ = nullptr;
  detail::Geometry geometry_;
  std::optional<std::string> label_;
  /// For a kernel that takes no block, just its closure.
  Block::Contents arguments_;
  std::vector<std::uint32_t> pointers_;
};

}  // namespace kiln::runtime
