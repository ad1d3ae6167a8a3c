// What the bodies share that find the element of a given rank in each dense row, and divide the row at it.
//
// They select by radix (Alabi, Blanchard, Gordon and Steinbach, "Fast k-selection algorithms for graphics
// processing units", 2012). A pass counts the next digit of the keys that have the digits found so far, and
// picks the bin that holds the rank. No key moves, and the time does not depend on the keys' order.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>

#include "kiln/detail/algorithms/sort/plan.hpp"

namespace kiln::detail {

/// What is wanted of each row: one rank, or the ranks at some fractions of the way through its numbers.
struct NthTargets {
  static constexpr int most = 6;

  int count = 1;
  /// Negative if the fractions count.
  Index rank = -1;
  /// In units of 2^-63, since some devices have `double` only in software.
  std::uint64_t fractions[most] = {};
  /// If not, a row with a NaN gives a NaN.
  bool skips_nans = false;
};

/// A place between two ranks.
struct Between {
  Index rank;
  /// How far on it is toward the next rank, in units of 2^-64.
  std::uint64_t weight;
};

/// The place of a quantile in a sorted row that ends with so many NaNs.
inline Between place_of_quantile(std::uint64_t fraction, Index length, Index nans, bool skips_nans) {
  if (nans == length || (nans > 0 && !skips_nans)) return {length - 1, 0};
  const auto twice = 2 * static_cast<std::uint64_t>(length - nans - 1);
  const std::uint64_t whole = multiply_high(fraction, twice), part = fraction * twice;
  // A fraction such as 0.3 is rounded, and must still find rank 3 of 10.
  const std::uint64_t slack = (whole + 1) << 11;
  if (part + slack < part) return {static_cast<Index>(whole + 1), 0};
  return {static_cast<Index>(whole), part < slack ? 0 : part};
}

template <class T>
using KeyOf = Word<sizeof(T) < 4 ? 4 : sizeof(T)>;

/// One search's answer, and its state between passes.
template <class Key>
struct Nth {
  Between place;
  /// How many keys come before those that have the digits found so far, and how many have them.
  Index before, equal;
  /// The keys of that rank and of the next, which means something only if the weight is not 0.
  Key key, next;
};

/// A long row is cut into splits, and a launch then counts or picks for one pass. Otherwise it does it all.
enum class NthStep : std::uint8_t { all, count, pick };

struct NthPlan {
  static constexpr int max_digit_bits = 11;

  Rows rows;
  NthTargets targets;
  SortOrder order;
  Divisor by_target{}, by_split{};
  Index splits = 1;
  /// The keys of a split.
  Index share = 0;
  int digit_bits = 8;
  NthStep step = NthStep::all;
  /// The passes of this launch.
  int first_pass = 0, end_pass = 0;
  /// For each search, `copies` times this pass's bins and a count of NaNs. No count passes 32 bits.
  std::uint32_t* counts = nullptr;
  Index copies = 1;
  /// For each split of each search, its least key, and its least beyond the keys that are left.
  void* least = nullptr;
  void* beyond = nullptr;
  /// For each split of each row, a `Tally`.
  void* tallies = nullptr;

  int bins() const { return 1 << digit_bits; }
};

/// The keys that are left in one pass: from `low` to `low + span`.
template <class Key>
struct KeyRange {
  Key low, span;
  int shift;

  /// Keys are compared by their distance past the range, round the circle. In the first pass, that makes the
  /// nearest one the least.
  Key past(Key key) const { return key - low - span - 1; }
  Key from_past(Key distance) const { return distance + low + span + 1; }
};

/// The closure of the bodies that search.
template <class T>
struct NthSearch {
  using Key = KeyOf<T>;
  static constexpr int key_bits = 8 * sizeof(T);
  static constexpr Key last_key = std::numeric_limits<Word<sizeof(T)>>::max();

  NthPlan plan;
  const T* keys;
  /// For each target of each row.
  Nth<Key>* found;

  /// A group's search, and its part of the row.
  struct Work {
    Index search, split;
    int target;
    const T* keys;
    Index count;
  };

  Work work_of(Index group) const {
    // The targets of a split are neighbours, so that all but one find it in the cache.
    const auto target = static_cast<int>(plan.by_target.take(group));
    const Index split = plan.step == NthStep::count ? plan.by_split.take(group) : 0;
    return {group * plan.targets.count + target, split, target,
            keys + (group * plan.rows.length + split * plan.share),
            lesser(plan.share, plan.rows.length - split * plan.share)};
  }

  Key key_of(const T& value) const { return kiln::radix_bits(value, plan.order); }
  static bool is_nan_key(Key key) { return Floating<T> && key == last_key; }

  KeyRange<Key> range_of(const Nth<Key>& nth, int pass) const {
    const int known = pass * plan.digit_bits, shift = key_bits - known - plan.digit_bits;
    return {nth.key, static_cast<Key>(last_key >> known), shift < 0 ? 0 : shift};
  }

  Between place_of(int target, Index nans) const {
    if (plan.targets.rank >= 0) return {plan.targets.rank, 0};
    std::uint64_t fraction = 0;
    // Constant subscripts keep the closure out of private memory.
    unroll<NthTargets::most>([&](int k) { fraction |= k == target ? plan.targets.fractions[k] : 0; });
    return place_of_quantile(fraction, plan.rows.length, nans, plan.targets.skips_nans);
  }

  Key& least_of(Index search, Index split) const {
    return static_cast<Key*>(plan.least)[search * plan.splits + split];
  }
  Key& beyond_of(Index search, Index split) const {
    return static_cast<Key*>(plan.beyond)[search * plan.splits + split];
  }
  std::uint32_t* counts_of(Index search, Index copy) const {
    return plan.counts + (search * plan.copies + copy) * (plan.bins() + 1);
  }
  Index count_in_copies(Index search, int bin) const {
    Index total = 0;
    for_each_rolled(plan.copies, [&](Index copy) { total += counts_of(search, copy)[bin]; });
    return total;
  }

  /// Narrows `nth` to a bin, if that holds its rank. `start` keys come before the bin.
  static void consider(Nth<Key>& nth, Index rank, const KeyRange<Key>& range, int bin, Index start,
                       Index count) {
    const Key key = range.low + (static_cast<Key>(bin) << range.shift);
    if (start <= rank && rank < start + count) nth.key = key, nth.before = start, nth.equal = count;
    if (start <= rank + 1 && rank + 1 < start + count) nth.next = key;
  }

  /// The whole search of a short row by one item, which keeps the least keys so far in registers, in order.
  static constexpr int kept_keys = 32;
  void search_alone(Index search) const {
    plan.rows.length <= 8 ? search_keeping<8>(search) : search_keeping<kept_keys>(search);
  }
  template <int kept>
  void search_keeping(Index search) const {
    const Work work = work_of(search);
    Key least[kept];
    unroll<kept>([&](int k) { least[k] = last_key; });
    Index nans = 0;
    for_each_rolled(work.count, [&](Index i) {
      const Key key = key_of(work.keys[i]);
      nans += is_nan_key(key) ? 1 : 0;
      unroll<kept - 1>([&](int back) {
        const int k = kept - 1 - back;
        least[k] = minimum(least[k], maximum(least[k - 1], key));
      });
      least[0] = minimum(least[0], key);
    });
    const Between place = place_of(work.target, nans);
    const auto rank = static_cast<int>(place.rank);
    // Only a NaN's rank can be past those that are kept.
    Key key = last_key, next = last_key;
    unroll<kept>([&](int k) { key = k == rank ? least[k] : key, next = k == rank + 1 ? least[k] : next; });
    Nth<Key> nth{place, 0, 0, key, next};
    for_each_rolled(plan.targets.rank >= 0 ? work.count : 0, [&](Index i) {
      nth.before += key_of(work.keys[i]) < key ? 1 : 0;
      nth.equal += key_of(work.keys[i]) == key ? 1 : 0;
    });
    found[search] = nth;
  }

  /// The search of a row that is sorted already.
  void read_sorted(Index row, int target) const {
    const Index length = plan.rows.length;
    const T* const line = keys + row * length;
    const Index numbers = partition_point(Index{0}, length, [&](Index i) { return !is_nan(line[i]); });
    const Between place = place_of(target, length - numbers);
    found[row * plan.targets.count + target] = {place, 0, 0, key_of(line[place.rank]),
                                                key_of(line[lesser(place.rank + 1, length - 1)])};
  }
};

/// How many keys are less than the one that was found, and how many equal it.
struct Tally {
  Index less, equal;

  friend Tally operator+(const Tally& a, const Tally& b) { return {a.less + b.less, a.equal + b.equal}; }
};

/// The closure of the bodies that copy each row with its lesser keys first, then its equal and then its
/// greater ones, each in their old order. With splits, the steps are `count` to tally and `pick` to copy.
template <class T>
struct NthDivision : NthSearch<T> {
  using Key = KeyOf<T>;

  /// The elements of each row that are kept.
  Index width;
  /// Either may be null.
  T* values;
  Index* positions;

  Tally& tally_of(Index row, Index split) const {
    return static_cast<Tally*>(this->plan.tallies)[row * this->plan.splits + split];
  }

  /// Whether no greater key is kept.
  bool ends_at(const Nth<Key>& nth) const { return nth.before + nth.equal >= width; }
  bool can_skip(const Nth<Key>& nth, Index row, Index split) const {
    return this->plan.splits > 1 && ends_at(nth) && this->least_of(row, split) > nth.key;
  }
  /// Whether any of some keys is kept. `earlier` is the tally of those before them.
  bool keeps_any(const Nth<Key>& nth, const Tally& earlier, const Tally& own) const {
    return !ends_at(nth) || own.less > 0 || (own.equal > 0 && nth.before + earlier.equal < width);
  }

  void put(const Nth<Key>& nth, Index row, Index position, const T& value, const Tally& earlier) const {
    const Key key = this->key_of(value);
    const Index slot = key < nth.key    ? earlier.less
                       : key == nth.key ? nth.before + earlier.equal
                                        : nth.before + nth.equal + position - earlier.less - earlier.equal;
    if (slot >= width) return;
    if (values != nullptr) values[row * width + slot] = value;
    if (positions != nullptr) positions[row * width + slot] = position;
  }

  /// Part of a row, by one item.
  void copy_alone(Index row, Index begin, Index end, Tally earlier) const {
    const Nth<Key> nth = this->found[row];
    const T* const line = this->keys + row * this->plan.rows.length;
    const Key last_kept = ends_at(nth) ? nth.key : this->last_key;
    for_each_rolled(end - begin, [&](Index k) {
      const T value = line[begin + k];
      const Key key = this->key_of(value);
      if (key > last_kept) return;
      put(nth, row, begin + k, value, earlier);
      earlier = earlier + Tally{key < nth.key, key == nth.key};
    });
  }
};

/// The number that has this key in ascending order. Both zeros give the positive one.
template <class T>
T number_with_key(KeyOf<T> key) {
  constexpr KeyOf<T> sign = KeyOf<T>{1} << (8 * sizeof(T) - 1);
  if constexpr (Floating<T>) key = key >= sign ? key : (sign - key);
  return from_bits<T>(static_cast<Word<sizeof(T)>>(Floating<T> || std::is_signed_v<T> ? key ^ sign : key));
}

#pragma GCC visibility push(default)

/// Throws unless `q` is from 0 to `whole`, which is 1 or 100.
std::uint64_t quantile_fraction(const char* operation, double q, double whole);

/// Completes a plan, which is part of a closure, queues its launches, and holds their memory.
class NthLaunches {
 public:
  /// Whether an item searches each row by itself, and keeps so many keys.
  static bool suits_items(const NthPlan& plan, int kept_keys);

  void search(const PendingLaunch& launch, NthPlan& plan, int key_bits, std::size_t key_bytes);
  void divide(const PendingLaunch& launch, NthPlan& plan);

 private:
  Buffer counts_, edges_, tallies_;
};

#pragma GCC visibility pop

}  // namespace kiln::detail
