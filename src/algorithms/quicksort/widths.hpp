// The quicksort for each width of vector. It is slow to compile, so it depends on none of Kiln's other
// headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kiln::detail {

/// An unsigned record of 128 bits, laid out as Highway's.
struct alignas(16) WideRecord {
  std::uint64_t low, high;

  friend bool operator<(const WideRecord& a, const WideRecord& b) {
    return a.high != b.high ? a.high < b.high : a.low < b.low;
  }
};

/// Each width is compiled in a file of its own, for records of 2, 4, 8 and 16 bytes.
template <int bytes>
struct VectorQuicksort {
  template <class Record>
  static void sort(Record* records, std::ptrdiff_t count);
};

}  // namespace kiln::detail
