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
class ViewTag {
 public:
  constexpr ViewTag(int rank, std::size_t element_bytes, Origin origin)
      : bits_(magic << 36 | (element_bytes < 2048 ? element_bytes : 0) << 25 |
              static_cast<std::uint64_t>(rank) << 21 | std::uint64_t{origin.unordered} << 20 |
              origin.serial) {}

  /// False for a word that follows a pointer by chance.
  constexpr bool is_valid() const { return bits_ >> 36 == magic; }
  /// 0 for elements of 2 KiB or more.
  constexpr std::size_t element_bytes() const { return bits_ >> 25 & 2047; }
  constexpr int rank() const { return static_cast<int>(bits_ >> 21 & 15); }
  constexpr Origin origin() const {
    return {static_cast<std::uint32_t>(bits_ % Origin::serial_limit), (bits_ >> 20 & 1) != 0};
  }

 private:
  /// No likely value starts with these bits: they make a NaN, an impossible address and a huge integer.
  static constexpr std::uint64_t magic = 0x7ff5a3c;

  std::uint64_t bits_;
};

}  // namespace kiln::detail
