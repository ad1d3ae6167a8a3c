// A bitonic sort in vectors. Each merge starts by comparing mirrored places, so every comparison puts the
// lesser record first, and those with places past the end of a row can be left out.
#include "algorithms/sorting_network.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include "algorithms/wide_vectors.hpp"

namespace kiln::detail {
namespace {

#if defined(__x86_64__)

// Everything is inlined into a function that may use wide vectors, and takes them by reference until then.
template <class Record, int bytes>
class Network {
 public:
  static constexpr int lanes = bytes / sizeof(Record);
  /// The vectors that stay in registers together.
  static constexpr int block = 8;
  /// So many records over a whole number of blocks are inserted, which spares a block and often a merge.
  static constexpr Index most_inserted = 8;
  /// A quicksort is faster for longer rows.
  static constexpr Index most = 512 * lanes + most_inserted;

  [[gnu::always_inline]] static void sort(Record* records, Index count) {
    const Index over = count % (block * lanes);
    const Index sorted = count > over && over <= most_inserted ? count - over : count;
    const Index vectors = (sorted + block * lanes - 1) / (block * lanes) * block;

    // Insertion reads the record before the first, and writes past the last.
    Vector room[1 + most / lanes + 2];
    Vector* const row = room + 1;
    room[0] = Vector{};
    std::fill(row + sorted / lanes, row + vectors + 2, ~Vector{});
    std::memcpy(row, records, sorted * sizeof(Record));
    sort_vectors(row, vectors);
    for (Index i = sorted; i < count; ++i) insert(row, i / lanes + 1, records[i]);
    std::memcpy(records, row, count * sizeof(Record));
  }

 private:
  // NOLINTNEXTLINE(modernize-use-using): g++ would drop the size
  typedef Record Vector [[gnu::vector_size(bytes)]];
  using Lanes = std::make_integer_sequence<int, lanes>;
  using Block = std::make_integer_sequence<int, block>;

  [[gnu::always_inline]] static void order(Vector& low, Vector& high) {
    const Vector least = low < high ? low : high;
    high = low < high ? high : low;
    low = least;
  }

  /// Leaves `high` with its lanes reversed, which the rest of a merge does not mind.
  template <int... lane>
  [[gnu::always_inline]] static void order_mirrored(Vector& low, Vector& high,
                                                    std::integer_sequence<int, lane...>) {
    high = __builtin_shufflevector(high, high, (lanes - 1 - lane)...);
    order(low, high);
  }

  /// Orders each lane with the one whose number differs in the bits of `mask`.
  template <unsigned mask, int... lane>
  [[gnu::always_inline]] static void order_lanes(Vector& vector, std::integer_sequence<int, lane...>) {
    Vector other = __builtin_shufflevector(vector, vector, (lane ^ mask)...);
    order(vector, other);
    vector =
        __builtin_shufflevector(vector, other, ((lane & std::bit_floor(mask)) != 0 ? lanes + lane : lane)...);
  }

  /// One step of the network in a block: orders each place with the one that differs in the bits of `mask`.
  template <unsigned mask, int... k>
  [[gnu::always_inline]] static void step(Vector* held, std::integer_sequence<int, k...>) {
    constexpr int partner = mask / lanes;
    if constexpr (partner == 0) {
      (order_lanes<mask>(held[k], Lanes{}), ...);
    } else if constexpr (mask % lanes == 0) {
      ((k < (k ^ partner) ? order(held[k], held[k ^ partner]) : void()), ...);
    } else {
      ((k < (k ^ partner) ? order_mirrored(held[k], held[k ^ partner], Lanes{}) : void()), ...);
    }
  }

  /// The steps of a merge from those between places `distance` apart.
  template <unsigned distance>
  [[gnu::always_inline]] static void finish_merge(Vector* held) {
    if constexpr (distance > 0) {
      step<distance>(held, Block{});
      finish_merge<distance / 2>(held);
    }
  }

  template <unsigned length>
  [[gnu::always_inline]] static void sort_runs(Vector* held) {
    if constexpr (length > 1) {
      sort_runs<length / 2>(held);
      step<length - 1>(held, Block{});
      finish_merge<length / 4>(held);
    }
  }

  [[gnu::always_inline]] static void sort_vectors(Vector* row, Index count) {
    for (Index first = 0; first < count; first += block) sort_runs<block * lanes>(row + first);
    for (Index run = block; run < count; run *= 2) {
      for (Index middle = run; middle < count; middle += 2 * run) {
        const Index end = std::min(middle + run, count);
        for (Index k = 0; k < end - middle; ++k)
          order_mirrored(row[middle - 1 - k], row[middle + k], Lanes{});
        for (Index distance = run / 2; distance >= block; distance /= 2) {
          for (Index high = middle - run + distance; high < end; high += 2 * distance) {
            for (Index k = high; k < std::min(high + distance, end); ++k) order(row[k - distance], row[k]);
          }
        }
        for (Index first = middle - run; first < end; first += block)
          finish_merge<block * lanes / 2>(row + first);
      }
    }
  }

  /// Each place takes the middle one of its own record, its predecessor and the new one.
  [[gnu::always_inline]] static void insert(Vector* row, Index count, Record record) {
    for (Index k = count - 1; k >= 0; --k) {
      Vector before;
      std::memcpy(&before, reinterpret_cast<const Record*>(row + k) - 1, sizeof before);
      Vector added = Vector{} + record;
      order(before, added);
      order(row[k], added);
    }
  }
};

template <class Record, int bytes>
bool try_network(Record* records, Index count) {
  using Sorter = Network<Record, bytes>;
  if (vector_bytes() != bytes || count > Sorter::most) return false;
  const auto sort = [=]() __attribute__((always_inline)) { Sorter::sort(records, count); };
  if constexpr (bytes == 64) {
    with_avx512(sort);
  } else {
    with_avx2(sort);
  }
  return true;
}

#else

template <class Record, int bytes>
bool try_network(Record* /*records*/, Index /*count*/) {
  return false;
}

#endif

}  // namespace

bool sort_by_network(std::uint32_t* records, Index count) {
  return try_network<std::uint32_t, 64>(records, count) || try_network<std::uint32_t, 32>(records, count);
}

// AVX2 has no minimum of 64-bit integers.
bool sort_by_network(std::uint64_t* records, Index count) {
  return try_network<std::uint64_t, 64>(records, count);
}

}  // namespace kiln::detail
