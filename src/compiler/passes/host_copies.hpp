// Makes a kernel read the host's data from the copies that a launch appends to its closure. See
// kiln/detail/abi/host_data.hpp.
#pragma once

#include <optional>
#include <vector>

#include "compiler/compiled_kernel.hpp"
#include "compiler/passes/host_paths.hpp"

namespace kiln::compiler {

/// Says how many bytes of arguments the kernel takes.
void resize_arguments(Kernel& kernel, std::uint32_t bytes, std::uint32_t alignment);

class HostCopies {
 public:
  /// Chooses the pieces, and widens the arguments to hold them. The kernel still reads everything in place.
  /// `result` has its host addresses already.
  HostCopies(Kernel& kernel, HostPaths paths, CompiledKernel& result);

  bool empty() const { return reads_.empty(); }

  /// Calls `analyze` while the kernel seems to read its pieces from its arguments, so that passes which look
  /// for pointers and strides there find these too. It must set the result's slots, and move no access.
  void as_if_copied(llvm::function_ref<void()> analyze);

  /// Has each read in a copy of the kernel choose between its piece and its place.
  void redirect(Kernel& copy, bool runs_on_host) const;

 private:
  struct Source {
    unsigned piece;
    Place place;
  };
  struct Read {
    const Access* access;
    llvm::SmallVector<Source, 1> sources;
    /// Whether the address is surely in one of them, and whether it is a sum with one piece's pointer in it.
    bool is_complete, is_direct;
  };
  class Redirection;

  void choose_pieces(unsigned object, bool is_assumed);
  std::optional<unsigned> piece_with(unsigned object, std::int64_t begin, std::int64_t end, bool table) const;
  std::optional<std::uint32_t> offset_of(unsigned object, std::int64_t at,
                                         std::int64_t bytes = sizeof(void*)) const;
  /// Whether its pointer is one of an algorithm's own, which never lead to the host.
  bool is_librarys(unsigned object) const;
  std::vector<detail::Guard> guards_of(const Access& access) const;
  bool is_changed(unsigned object, std::int64_t begin, std::int64_t end) const;
  void add_access(const Access& access);
  /// With a `piece`, the access is direct only when that is not copied.
  void note_direct(const Access& access, unsigned object, std::optional<unsigned> piece);
  void lay_out();
  llvm::Value* stand_in(const Read& read) const;
  void complete_slots();

  Kernel& kernel_;
  HostPaths paths_;
  CompiledKernel& result_;
  HostData& data_;
  /// Of the closure and the host addresses.
  std::uint32_t given_bytes_;
  /// For each object: its accesses, and its pieces.
  std::vector<std::vector<std::pair<const Access*, Place>>> uses_;
  std::vector<std::vector<unsigned>> pieces_;
  std::vector<Read> reads_;
};

/// Requires the portable form. Makes the kernel take the address of its arguments in their place.
void spill_arguments(Kernel& kernel);

}  // namespace kiln::compiler
