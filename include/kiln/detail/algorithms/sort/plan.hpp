// What the bodies of a sort share, and how the host shapes their launches.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/group/sort.hpp"
#include "kiln/runtime/buffer.hpp"

namespace kiln::detail {

/// `count` dense rows that are sorted apart.
struct Rows {
  Index count;
  Index length;
};

/// Where one pass of a sort reads and writes.
template <class K, class V>
struct SortPass {
  static constexpr bool has_payload = !std::is_same_v<V, NoPayload>;

  const K* keys_in;
  K* keys_out;
  /// If null, each key's value is its position in its row.
  const V* values_in = nullptr;
  V* values_out = nullptr;

  /// The same without the first `skipped` elements.
  SortPass from(Index skipped) const {
    return {keys_in + skipped, keys_out + skipped, values_in != nullptr ? values_in + skipped : nullptr,
            has_payload ? values_out + skipped : nullptr};
  }

  void move_value(Index to, Index row_start, Index position) const {
    if constexpr (std::is_same_v<V, Index>) {
      values_out[to] = values_in != nullptr ? values_in[row_start + position] : position;
    } else if constexpr (has_payload) {
      values_out[to] = values_in[row_start + position];
    }
  }
};

/// Passes write in turn to the result and to one spare copy, starting so that the last writes the result.
template <class K, class V>
class DoubleBuffer {
 public:
  DoubleBuffer(const Queue& queue, const SortPass<K, V>& whole, Index size, int passes)
      : whole_(whole), passes_(passes) {
    if (passes > 1) keys_ = Buffer::allocate(queue.device(), size * sizeof(K));
    if (passes > 1 && whole.has_payload) values_ = Buffer::allocate(queue.device(), size * sizeof(V));
  }

  SortPass<K, V> operator[](int pass) const {
    return {pass == 0 ? whole_.keys_in : after(pass - 1, whole_.keys_out, keys_),
            after(pass, whole_.keys_out, keys_),
            pass == 0 ? whole_.values_in : after(pass - 1, whole_.values_out, values_),
            after(pass, whole_.values_out, values_)};
  }

 private:
  template <class T>
  T* after(int pass, T* result, const Buffer& spare) const {
    return (passes_ - pass) % 2 == 1 ? result : static_cast<T*>(spare.data());
  }

  SortPass<K, V> whole_;
  int passes_;
  Buffer keys_, values_;
};

/// In the GPU's sorts, values stay in global memory. A key carries only its origin: where in its tile it
/// began.
using KeyOrigin = std::uint16_t;

/// The GPU's merge sort. A team of items has each tile, and short rows are several teams to a group.
struct MergeTiling {
  Rows rows;
  /// In each row.
  Divisor tiles;
  int team_bits;
  Index groups;
  Index items;
  std::size_t local_bytes;
  int passes;
};

/// The GPU's radix sort. A group has an item for each value of a digit.
struct RadixTiling {
  static constexpr int bits = 8;
  static constexpr int digits = 1 << bits;

  /// Keys for each item; 0 if the device cannot run the kernels.
  int depth = 0;
  std::size_t local_bytes = 0;
  Index histogram_groups = 0;
  Index histogram_items = 0;
};

/// A sort of numbers by the library's own CPU code, which holds no template of the user's.
struct NumberSort {
  enum class Kind : std::uint8_t { unsigned_integer, signed_integer, floating, brain_floating };

  Kind kind;
  std::size_t key_bytes;
  std::size_t value_bytes;
  Rows rows;
  SortOrder order;
  const void* keys_in;
  void* keys_out;
  /// As in `SortPass`.
  const void* values_in;
  void* values_out;
};

#pragma GCC visibility push(default)

// A key takes `slot_bytes` of local memory, with its origin if it has one.
MergeTiling plan_merge(const PendingLaunch& sorting, const PendingLaunch& merging, Rows rows, int depth,
                       std::size_t slot_bytes);
RadixTiling plan_radix(const PendingLaunch& counting, const PendingLaunch& sweeping, Index size, int batch,
                       std::size_t slot_bytes);

void sort_numbers_on_cpu(const Submission& submission, const NumberSort& sort);

#pragma GCC visibility pop

}  // namespace kiln::detail
