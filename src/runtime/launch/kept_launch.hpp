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
  static std::optional<KeptLaunch> of(const Request& operation);

  /// Whether `run` uses its `status`.
  bool may_report() const;
  /// `uses` says where the moved pointers lead. The kernel reports to `status` in place of its queue's block.
  void run(const Queue& queue, const Relocation& moved, Uses uses, const Memory* status) const;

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
