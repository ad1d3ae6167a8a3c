// Checks each access to memory that a `check` image makes during one launch.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/backends/check/host_copies.hpp"
#include "runtime/backends/check/races.hpp"
#include "runtime/backends/check/regions.hpp"
#include "runtime/host/group.hpp"

namespace kiln::runtime {

/// A mistake becomes the launch's failure, and ends it.
class Sanitizer final : public GroupObserver {
 public:
  /// `races` is null not to look for races between items.
  Sanitizer(const Launch& launch, Allocator& allocator, Operation& operation, RaceFinder* races)
      : regions_(allocator, operation), host_copies_(launch), operation_(operation), races_(races) {}

  void start_group(std::uint32_t items) override;
  void pass_barrier() override;
  void pass_subgroup_barrier(std::uint32_t subgroup) override;

  /// Returns where a read is to go.
  const void* check_access(Group& group, const std::byte* address, const void* base, std::size_t bytes,
                           detail::Access access);
  void check_fence(Group& group, detail::Access access);

 private:
  void check_within(Group& group, const Region& region, const std::byte* address, std::size_t bytes,
                    detail::Access access);
  /// Lets other items run when this one spins, and reports a loop that nothing can end.
  void check_progress(Group& group, const std::byte* address, std::size_t bytes, detail::Access access);
  /// Notes a write to local memory. False for a read of what the group has not written.
  bool check_written(const Region& local, std::size_t start, std::size_t offset, std::size_t bytes,
                     detail::Access access);

  Regions regions_;
  HostCopies host_copies_;
  Operation& operation_;
  RaceFinder* races_;
  /// How many atomic reads in a row have found the value that the same item last found there.
  std::uint64_t idle_polls_ = 0;
  /// Nonzero for each byte of local memory that the group has written.
  std::vector<unsigned char> written_;
};

}  // namespace kiln::runtime
