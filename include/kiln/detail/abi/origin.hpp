// The word in which a view tells the runtime what it is a view of.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kiln::detail {

/// Which array a view came from. An address cannot tell, since the memory of one array becomes another's.
struct Origin {
  /// The `serial` of a view that was made from a pointer, and of an array that wraps one.
  static constexpr std::uint32_t no_array = 0, wrapped = 1;
  static constexpr std::uint32_t serial_limit = 1 << 20;

  /// Differs between the arrays that follow each other at one address.
  std::uint32_t serial = no_array;
  /// Set by `kiln::unordered`.
  bool unordered = false;
};

/// A view is a pointer, this word, its extents and its strides. So the runtime can find the views among a
/// launch's arguments, however deeply they are nested, and see which elements each one covers.
///
/// The padding after a bare pointer may hold an old tag that was left on the stack. So a tag has a checksum
/// of its view's layout, and counts only where that layout follows it.
class ViewTag {
 public:
  constexpr ViewTag() = default;
  constexpr ViewTag(int rank, std::size_t element_bytes, Origin origin, std::uint64_t checksum)
      : bits_((element_bytes < 2048 ? element_bytes : 0) << 53 | static_cast<std::uint64_t>(rank) << 49 |
              std::uint64_t{origin.unordered} << 48 | std::uint64_t{origin.serial} << 28 | checksum >> 36) {}

  /// Adds each extent and stride in turn to a checksum that starts as 0. A view with no axes adds its
  /// address.
  static constexpr std::uint64_t add(std::uint64_t checksum, std::uint64_t word) {
    return (checksum + word + 1) * 0x9e3779b9'7f4a7c15;
  }

  constexpr bool has_checksum(std::uint64_t checksum) const { return bits_ % (1 << 28) == checksum >> 36; }
  /// 0 for elements of 2 KiB or more.
  constexpr std::size_t element_bytes() const { return bits_ >> 53; }
  constexpr int rank() const { return static_cast<int>(bits_ >> 49 & 15); }
  constexpr Origin origin() const {
    return {static_cast<std::uint32_t>((bits_ >> 28) % Origin::serial_limit), (bits_ >> 48 & 1) != 0};
  }

 private:
  std::uint64_t bits_ = 0;
};

}  // namespace kiln::detail
