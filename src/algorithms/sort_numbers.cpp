// Sorts numbers on the CPU with Highway's vectorized quicksort.
//
// That sort is not stable and knows no NaN, so it is given unsigned records: each key's `radix_key`, followed
// by its position if values move too. One long row is first split into a bucket for each thread, as in a
// sample sort, and short rows go through a sorting network instead.
#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <vector>

#include "algorithms/buckets.hpp"
#include "algorithms/quicksort/quicksort.hpp"
#include "algorithms/sorting_network.hpp"
#include "algorithms/wide_vectors.hpp"
#include "kiln/detail/algorithms/sort/plan.hpp"
#include "runtime/queue/host_work.hpp"
#include "runtime/queue/observer.hpp"

namespace kiln::detail {
namespace {

/// A row shorter than this is sorted by one thread.
constexpr Index shortest_shared_row = 1 << 17;
constexpr Index task_elements = 1 << 14;

template <class Record>
void sort_records(Record* records, Index count) {
  if (count < 2) return;
  if constexpr (sizeof(Record) == 1) {
    Index counts[256] = {};
    if (count < 64) return std::sort(records, records + count);
    for (Index i = 0; i < count; ++i) ++counts[records[i]];
    for (int value = 0; value < 256; ++value) records = std::fill_n(records, counts[value], value);
  } else {
    if constexpr (sizeof(Record) == 4 || sizeof(Record) == 8) {
      if (sort_by_network(records, count)) return;
    }
    quicksort(records, count);
  }
}

/// Records that are the keys alone. They are sorted in the output, and turned back there.
template <class K>
struct KeyCodec {
  using Record = Word<sizeof(K)>;
  static constexpr Record sign = Record{1} << (8 * sizeof(K) - 1);

  const NumberSort& sort;

  Record encode(Record key, Index /*position*/) const { return key; }

  void decode(Record* records, Index /*row_start*/, Index /*first*/, Index count) const {
    const SortOrder order = sort.order;
    for (Index i = 0; i < count; ++i) {
      if constexpr (Floating<K>) {
        const Record key = order.is_descending ? ~records[i] : records[i];
        records[i] = key >= sign ? key - sign : (sign - key) | sign;
      } else {
        records[i] = radix_key<K>(records[i], order);
      }
    }
  }

  /// Zeros and NaNs have lost their bits, and get them back in the order of the input.
  void restore(Record* sorted, Index row_start) const {
    if constexpr (Floating<K>) {
      const Record* const in = static_cast<const Record*>(sort.keys_in) + row_start;
      const Index length = sort.rows.length;
      const Record infinity = bits_of(std::numeric_limits<K>::infinity());
      const auto is_nan = [&](Record bits) { return static_cast<Record>(bits & ~sign) > infinity; };
      // The key of a NaN turns back into a NaN or a negative zero, as the order has it.
      Record lost = std::numeric_limits<Record>::max();
      decode(&lost, 0, 0, 1);
      Record* nans = std::partition_point(sorted, sorted + length, [&](Record bits) { return bits != lost; });
      const Record zero = radix_key<K>(0, sort.order);
      Record* zeros = std::partition_point(
          sorted, nans, [&](Record bits) { return radix_key<K>(bits, sort.order) < zero; });
      for (Index i = 0; i < length; ++i) {
        if (is_nan(in[i])) *nans++ = in[i];
        if (static_cast<Record>(in[i] & ~sign) == 0) *zeros++ = in[i];
      }
    }
  }
};

/// Records that hold a key and its position, which makes the sort stable.
template <class K, class R>
struct PairCodec {
  using Record = R;
  using Key = Word<sizeof(K)>;
  static constexpr bool is_wide = sizeof(Record) == 16;

  const NumberSort& sort;

  Record encode(Key key, Index position) const {
    if constexpr (is_wide) {
      return {static_cast<std::uint64_t>(position), key};
    } else {
      return Record{key} << 32 | static_cast<Record>(position);
    }
  }

  void decode(const Record* records, Index row_start, Index first, Index count) const {
    const auto position = [&](Index i) {
      if constexpr (is_wide) {
        return static_cast<Index>(records[i].low);
      } else {
        return static_cast<Index>(records[i] & 0xffff'ffff);
      }
    };
    const auto move = [&](const void* in, void* out, auto bytes) {
      for (Index i = 0; i < count; ++i) {
        std::memcpy(static_cast<std::byte*>(out) + (row_start + first + i) * bytes,
                    static_cast<const std::byte*>(in) + (row_start + position(i)) * bytes, bytes);
      }
    };
    move(sort.keys_in, sort.keys_out, std::integral_constant<std::size_t, sizeof(K)>{});
    if (sort.values_in != nullptr) return move(sort.values_in, sort.values_out, sort.value_bytes);
    for (Index i = 0; i < count; ++i)
      static_cast<Index*>(sort.values_out)[row_start + first + i] = position(i);
  }

  void restore(Record* /*sorted*/, Index /*row_start*/) const {}
};

/// Runs host code on the device's threads. The CPU has finished a launch when it returns.
void on_threads(const Submission& submission, Index count, const auto& task) {
  using Erased = std::pair<const void*, void (*)(const void*, Index)>;
  const Erased erased{&task, [](const void* body, Index k) { (*static_cast<decltype(&task)>(body))(k); }};
  struct Call {
    Erased erased;
    void operator()(Index k) const { erased.second(erased.first, k); }
  };
  // A gradient has seen the whole sort, and would take this launch to reach every array.
  const runtime::Unobserved unobserved;
  run_tasks(submission, count, Call{erased});
}

template <class K, class Codec>
class Sorter {
 public:
  using Record = typename Codec::Record;
  using Key = Word<sizeof(K)>;

  Sorter(const Submission& submission, const NumberSort& sort, Record* records)
      : submission_(submission),
        sort_(sort),
        codec_{sort},
        keys_(static_cast<const Key*>(sort.keys_in)),
        records_(records) {}

  void run() const {
    const auto [rows, length] = sort_.rows;
    const Index threads = submission_.queue().device().limits().compute_units;
    if (rows < threads && length >= shortest_shared_row) {
      for (Index row = 0; row < rows; ++row)
        sort_shared(row * length, std::min(threads, length / task_elements));
      return;
    }
    const Index rows_per_task = divide_up(task_elements, length);
    on_threads(submission_, divide_up(rows, rows_per_task), [&](Index task) {
      for (Index row = task * rows_per_task; row < std::min((task + 1) * rows_per_task, sort_.rows.count);
           ++row) {
        sort_alone(row * sort_.rows.length);
      }
    });
  }

 private:
  /// Keys get their buckets this many at a time.
  static constexpr Index block = 512;

  /// Runs loops over keys. The common sorts spend a third of their time there, unless the vectors are wide.
  static void vectorized(const auto& loops) {
    if constexpr (std::is_same_v<Codec, KeyCodec<K>> && sizeof(K) >= 4) {
      with_wide_vectors(loops);
    } else {
      loops();
    }
  }

  Key key_at(Index i) const { return radix_key<K>(keys_[i], sort_.order); }

  /// Whether any of the keys is a NaN or a negative zero.
  bool loses_bits(Index first, Index count) const {
    bool found = false;
    if constexpr (Floating<K> && std::is_same_v<Codec, KeyCodec<K>>) {
      const Key infinity = bits_of(std::numeric_limits<K>::infinity());
      vectorized([&found, infinity, count, keys = keys_ + first] {
        Key any = 0;
        for (Index i = 0; i < count; ++i) {
          any |= static_cast<Key>(keys[i] == Codec::sign) |
                 static_cast<Key>(static_cast<Key>(keys[i] & ~Codec::sign) > infinity);
        }
        found = any != 0;
      });
    }
    return found;
  }

  void decode(Index row_start, Index first, Index count) const {
    vectorized([=, this] { codec_.decode(records_ + row_start + first, row_start, first, count); });
  }

  void sort_alone(Index row_start) const {
    const Index length = sort_.rows.length;
    const SortOrder order = sort_.order;
    const Key* const keys = keys_ + row_start;
    Record* const records = records_ + row_start;
    vectorized([=, this] {
      for (Index i = 0; i < length; ++i) records[i] = codec_.encode(radix_key<K>(keys[i], order), i);
    });
    sort_records(records, length);
    decode(row_start, 0, length);
    if (loses_bits(row_start, length)) codec_.restore(records, row_start);
  }

  /// Keys at even intervals of a sorted sample, padded to one less than a power of two.
  std::vector<Key> choose_splitters(Index row_start, Index buckets) const {
    constexpr Index samples_per_bucket = 1024;
    std::vector<Key> sample(buckets * samples_per_bucket);
    std::uint64_t state = 0;
    for (Key& key : sample) {
      state += 0x9e3779b9'7f4a7c15;
      key = key_at(row_start + static_cast<Index>(multiply_high(state, sort_.rows.length)));
    }
    sort_records(sample.data(), std::ssize(sample));
    std::vector<Key> splitters(std::bit_ceil(static_cast<std::size_t>(buckets)) - 1,
                               std::numeric_limits<Key>::max());
    for (Index bucket = 1; bucket < buckets; ++bucket)
      splitters[bucket - 1] = sample[bucket * samples_per_bucket];
    return splitters;
  }

  /// Calls `visit(buckets, keys, first, count)` for each block of one thread's part of the row.
  void classify(Index row_start, Index part, Index parts, const std::vector<Key>& splitters,
                const auto& visit) const {
    const Index share = divide_up(sort_.rows.length, parts);
    const Index end = std::min((part + 1) * share, sort_.rows.length);
    const SortOrder order = sort_.order;
    for (Index first = part * share; first < end; first += block) {
      const Index count = std::min(block, end - first);
      Key keys[block];
      std::uint32_t buckets[block];
      const auto top = static_cast<std::uint32_t>(splitters.size() + 1) / 2;
      const Key middle = splitters[top - 1];
      vectorized([&keys, &buckets, count, order, middle, top, in = keys_ + row_start + first] {
        for (Index i = 0; i < count; ++i) {
          keys[i] = radix_key<K>(in[i], order);
          buckets[i] = middle < keys[i] ? top : 0;
        }
      });
      for (std::uint32_t step = top / 2; step > 0; step /= 2) {
        for (Index i = 0; i < count; ++i) buckets[i] += splitters[buckets[i] + step - 1] < keys[i] ? step : 0;
      }
      visit(buckets, keys, first, count);
    }
  }

  void sort_shared(Index row_start, Index threads) const {
    const std::vector<Key> splitters = choose_splitters(row_start, threads);
    // By bucket and then part: how many keys there are, and then where they start.
    std::vector<Index> starts(threads * threads + 1);
    std::vector<char> lossy(threads);
    on_threads(submission_, threads, [&](Index part) {
      std::vector<Index> counts(threads);
      bool loses = false;
      classify(row_start, part, threads, splitters,
               [&](const std::uint32_t* buckets, const Key*, Index first, Index count) {
                 count_by_bucket(buckets, count, counts);
                 loses = loses || loses_bits(row_start + first, count);
               });
      lossy[part] = static_cast<char>(loses);
      for (Index bucket = 0; bucket < threads; ++bucket) starts[bucket * threads + part] = counts[bucket];
    });
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Index{0});

    Record* const records = records_ + row_start;
    on_threads(submission_, threads, [&](Index part) {
      std::vector<Record*> next(threads);
      for (Index bucket = 0; bucket < threads; ++bucket)
        next[bucket] = records + starts[bucket * threads + part];
      classify(row_start, part, threads, splitters,
               [&](const std::uint32_t* buckets, const Key* keys, Index first, Index count) {
                 Record encoded[block];
                 for (Index i = 0; i < count; ++i) encoded[i] = codec_.encode(keys[i], first + i);
                 scatter_by_bucket<Record>(buckets, encoded, count, next);
               });
    });
    on_threads(submission_, threads, [&](Index bucket) {
      const Index first = starts[bucket * threads];
      const Index count = starts[(bucket + 1) * threads] - first;
      sort_records(records + first, count);
      decode(row_start, first, count);
    });
    if (std::ranges::count(lossy, 0) != threads) codec_.restore(records, row_start);
  }

  const Submission& submission_;
  const NumberSort& sort_;
  Codec codec_;
  const Key* keys_;
  Record* records_;
};

template <class K, class Record>
void sort_pairs(const Submission& submission, const NumberSort& sort) {
  const Buffer records =
      Buffer::allocate(submission.queue().device(), sort.rows.count * sort.rows.length * sizeof(Record));
  Sorter<K, PairCodec<K, Record>>(submission, sort, static_cast<Record*>(records.data())).run();
}

template <class K>
void sort_as(const Submission& submission, const NumberSort& sort) {
  if (sort.value_bytes == 0) {
    return Sorter<K, KeyCodec<K>>(submission, sort, static_cast<Word<sizeof(K)>*>(sort.keys_out)).run();
  }
  if constexpr (sizeof(K) <= 4) {
    if (sort.rows.length <= UINT32_MAX) return sort_pairs<K, std::uint64_t>(submission, sort);
  }
  sort_pairs<K, WideRecord>(submission, sort);
}

template <class... K>
void sort_as_one_of(const Submission& submission, const NumberSort& sort) {
  ((sizeof(K) == sort.key_bytes ? sort_as<K>(submission, sort) : void()), ...);
}

void sort_now(const Submission& submission, const NumberSort& sort) {
  switch (sort.kind) {
    case NumberSort::Kind::unsigned_integer:
      return sort_as_one_of<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(submission, sort);
    case NumberSort::Kind::signed_integer:
      return sort_as_one_of<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(submission, sort);
    case NumberSort::Kind::floating:
      return sort_as_one_of<half, float, double>(submission, sort);
    case NumberSort::Kind::brain_floating:
      return sort_as<bfloat16>(submission, sort);
  }
}

}  // namespace

void sort_numbers_on_cpu(const Submission& submission, const NumberSort& sort) {
  // The host reads the keys between launches, so a graph records the sort as a whole.
  const void* const reads[] = {sort.keys_in, sort.values_in};
  const void* const writes[] = {sort.keys_out, sort.values_out};
  const char* operation = submission.operation();
  const auto repeat = [operation, sort](const Queue& queue, const runtime::Relocation& moved) {
    NumberSort again = sort;
    again.keys_in = moved(sort.keys_in);
    again.keys_out = moved(sort.keys_out);
    again.values_in = moved(sort.values_in);
    again.values_out = moved(sort.values_out);
    sort_numbers_on_cpu({operation, &queue}, again);
  };
  runtime::submit_host_work(
      operation, submission.queue(), reads, writes, submission.footprint(),
      [operation, queue = submission.queue(), sort] { sort_now({operation, &queue}, sort); },
      runtime::is_observed() ? runtime::Repeat(repeat) : nullptr);
}

}  // namespace kiln::detail
