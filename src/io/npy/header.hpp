// The header of a .npy file, as NumPy's documentation of numpy.lib.format lays it out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/numbers.hpp"

namespace kiln::io {

struct NpyHeader {
  StoredType type;
  /// Whether the byte order is the reverse of this machine's.
  bool is_swapped = false;
  bool is_fortran_order = false;
  std::vector<Index> shape;
  /// Where in the file the elements start.
  std::size_t bytes = 0;
};

/// So much of a file's start is enough for `npy_header_bytes`.
inline constexpr std::size_t npy_preamble_bytes = 12;

/// The size of the whole header, from the start of a file that has `file_bytes`. Throws unless it is a .npy
/// file that holds all of its header.
std::size_t npy_header_bytes(std::string_view start, std::uint64_t file_bytes);

/// `start` has at least the whole header. Throws unless that describes numbers which are all in the file.
NpyHeader parse_npy_header(std::string_view start, std::uint64_t file_bytes);

/// For row-major elements in this machine's byte order.
std::string make_npy_header(StoredType type, std::span<const Index> shape);

}  // namespace kiln::io
