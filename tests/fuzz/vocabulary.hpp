// What generated kernels are made of.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>
#include <variant>

#include <kiln/group/group.hpp>
#include <kiln/kernel/kernel.hpp>

namespace fuzz {

using kiln::Index;
using kiln::Item;
using i8 = std::int8_t;
using u8 = std::uint8_t;
using i16 = std::int16_t;
using u16 = std::uint16_t;
using i32 = std::int32_t;
using u32 = std::uint32_t;
using i64 = std::int64_t;
using u64 = std::uint64_t;

// Arithmetic in type T that is defined for all operands.

template <class T>
inline constexpr unsigned bit_count = 8 * sizeof(T);

// clang-format off
template <class T> T add(u64 a, u64 b) { return T(a + b); }
template <class T> T sub(u64 a, u64 b) { return T(a - b); }
template <class T> T mul(u64 a, u64 b) { return T(a * b); }
template <class T> T bit_and(u64 a, u64 b) { return T(a & b); }
template <class T> T bit_or(u64 a, u64 b) { return T(a | b); }
template <class T> T bit_xor(u64 a, u64 b) { return T(a ^ b); }
template <class T> T second(u64 /*a*/, u64 b) { return T(b); }
template <class T> T least(u64 a, u64 b) { return std::min(T(a), T(b)); }
template <class T> T greatest(u64 a, u64 b) { return std::max(T(a), T(b)); }
template <class T> T divide(u64 a, u64 b) { return T(b) > 0 ? T(T(a) / T(b)) : T(a); }
template <class T> T modulo(u64 a, u64 b) { return T(b) > 0 ? T(T(a) % T(b)) : T(a); }
template <class T> T shift_left(u64 a, u64 b) { return T(a << b % bit_count<T>); }
template <class T> T shift_right(u64 a, u64 b) { return T(T(a) >> b % bit_count<T>); }
template <class T> T rotate(u64 a, u64 b) { return T(std::rotl(std::make_unsigned_t<T>(a), b % bit_count<T>)); }
// clang-format on

/// Exact, whether or not the multiply and the add fuse.
inline i32 through_float(u64 a, u64 b) { return i32(float(i8(a)) * float(u8(b)) + 0.25F); }

/// A number from 0 up to `limit`.
inline Index below(u64 value, Index limit) { return u32(value) % u32(limit); }

template <class T>
void set(T& target, u64 value) {
  target = T(value);
}

template <class T>
void mix(T& target, u64 value) {
  target = T(u64(target) * 31 + value);
}

// Private and shared memory.

struct Record {
  u8 tiny;
  i16 narrow;
  i64 wide;
  u32 word;
};

inline Record make_record(u64 a, u64 b) { return {u8(a), i16(b), i64(a ^ b), u32(a + b)}; }

template <class T, std::size_t count>
T& at(T (&array)[count], u64 index) {
  return array[below(index, count)];
}

template <class T, std::size_t count>
void copy_element(T (&array)[count], u64 to, u64 from) {
  at(array, to) = at(array, from);
}

/// The position of some item of the group.
template <int Rank>
kiln::Position<Rank> any_slot(const Item<Rank>& item, u64 choice) {
  kiln::Position<Rank> position;
  for (int axis = 0; axis < Rank; ++axis) position[axis] = below(choice >> 2 * axis, item.group_size(axis));
  return position;
}

template <int Rank>
kiln::Position<Rank> mirror_slot(const Item<Rank>& item) {
  kiln::Position<Rank> position;
  for (int axis = 0; axis < Rank; ++axis) position[axis] = item.group_size(axis) - 1 - item.local(axis);
  return position;
}

/// One step of a tree along the last axis.
template <int Rank, class Shared>
void fold(const Item<Rank>& item, const Shared& shared, u64 choice) {
  const Index distance = below(choice, item.group_size(Rank - 1));
  kiln::Position<Rank> partner = item.local();
  partner[Rank - 1] += distance;
  if (item.local(Rank - 1) < distance && partner[Rank - 1] < item.group_size(Rank - 1)) {
    mix(shared(item.local()), shared(partner));
  }
}

inline constexpr Index input_count = 256;
inline constexpr Index counter_count = 8;

/// What all items of a launch update atomically.
struct Counters {
  u32 sums[counter_count];
  u64 wide_sum;
  u32 tickets;
  /// What was last exchanged. It depends on the order of items, unlike its sum with `exchanged`.
  u32 last;
  u32 exchanged;
};

/// What a kernel reaches by reference. The first is on the host, and `next` may lead to the device.
struct Settings {
  i16 scale;
  Record records[3];
  /// Too large to be copied among the arguments.
  u32 table[600];
  const Settings* next;

  /// Takes no step from the last, where `next` is null.
  const Settings& later() const { return next != nullptr ? *next : *this; }
};

/// A kernel's global memory.
struct Io {
  const i64* inputs;
  /// The same numbers, with a stride in some launches.
  kiln::View<const i64> spaced_inputs;
  const u64* zeros;
  u64* outputs;
  u32* boards;
  Counters* counters;
  i64 argument;
  const Settings& settings;

  i64 input(u64 index) const { return inputs[index % input_count]; }
  i64 spaced_input(u64 index) const { return spaced_inputs(index % input_count); }

  void count(u64 counter, u64 amount) const {
    kiln::atomic_add(counters->sums[counter % counter_count], u32(amount));
  }
  void count_wide(u64 amount) const { kiln::atomic_add(counters->wide_sum, amount); }
  /// Each ticket is drawn once, by whichever item.
  void count_ticket(u64 amount) const {
    const u32 ticket = kiln::atomic_add(counters->tickets, 1);
    count(4, ticket * ticket + amount);
  }
  void count_by_exchange(u64 amount) const {
    kiln::atomic_add(counters->exchanged, kiln::atomic_exchange(counters->last, u32(amount)));
  }

  template <int Rank>
  void emit(const Item<Rank>& item, u64 value) const {
    mix(outputs[item.global_linear()], value);
  }

  /// `value`, by a way that only a run can show to be the same for all items.
  template <int Rank>
  u64 disguise(const Item<Rank>& item, u64 value) const {
    return value + zeros[item.global_linear()];
  }
};

/// The group's own block of global memory, indexed like a tile.
template <int Rank>
struct Board {
  const Item<Rank>& item;
  u32* words;

  u32& operator()(const kiln::Position<Rank>& slot) const {
    Index offset = 0;
    for (int axis = 0; axis < Rank; ++axis)
      offset = offset * item.extent(axis) + slot[axis] - item.local(axis);
    return words[item.global_linear() + offset];
  }
};

// Functions that stay functions, and recursion.

[[gnu::noinline]] inline u32 blend(u32 a, u64 b) { return add<u32>(rotate<u32>(a, b), b >> 3); }
[[gnu::noinline]] inline void blend_into(u32& target, kiln::View<const u16> values, u64 index) {
  mix(target, values(below(index, values.size())));
}

inline u32 through_function(u64 a, u64 b) {
  const u16 values[] = {u16(a), u16(b), 7};
  u32 result = blend(u32(a), b);
  blend_into(result, {values, kiln::Shape(3), kiln::Shape(1)}, b);
  return result;
}

inline u32 through_recursion(u64 a, u64 b) {
  const u64 depth = a % 4;
  return depth == 0 ? u32(b)
                    : sub<u32>(through_recursion(depth - 1, b * 3), through_recursion(depth / 2, b + 1));
}

// Indirect calls, whose first operand also chooses the target.

using Operation = u32 (*)(u64, u64);

inline u32 through_table(u64 a, u64 b) {
  static constexpr Operation table[] = {add<u32>, rotate<u32>, divide<u32>, add<u32>, bit_xor<u32>};
  return at(table, a)(a, b);
}

inline u32 through_pointer(u64 a, u64 b) {
  Operation operations[] = {sub<u32>, mul<u32>, least<u32>};
  copy_element(operations, b, a >> 2);
  return at(operations, a)(a, b);
}

struct Step {
  virtual u32 apply(u64 value) const { return u32(value) + 1; }
};

struct ScaledStep : Record, Step {
  u32 apply(u64 value) const override { return mul<u32>(value, word); }
};

inline u32 through_object(u64 a, u64 b) {
  const Step plain;
  ScaledStep scaled;
  scaled.word = u32(a);
  return (a % 2 == 0 ? plain : scaled).apply(b);
}

inline u32 through_variants(u64 a, u64 b) {
  using Number = std::variant<i8, u16, i64>;
  const auto number = [](u64 bits) {
    return bits % 3 == 0 ? Number(i8(bits)) : bits % 3 == 1 ? Number(u16(bits)) : Number(i64(bits));
  };
  return std::visit([](auto x, auto y) { return mul<u32>(x, add<decltype(y)>(y, sizeof x)); }, number(a),
                    number(b));
}

template <int Rank>
struct Wait {
  virtual void wait(const Item<Rank>& item, const Io& /*io*/) const { item.barrier(); }
};

template <int Rank>
struct CountedWait : Wait<Rank> {
  void wait(const Item<Rank>& item, const Io& io) const override {
    io.emit(item, 1);
    item.barrier();
    io.emit(item, 2);
  }
};

/// A barrier behind a virtual call. The `choice` is the same for the whole group.
template <int Rank>
void wait_through_object(const Item<Rank>& item, const Io& io, u64 choice) {
  const Wait<Rank> plain;
  const CountedWait<Rank> counted;
  (choice % 2 == 0 ? plain : counted).wait(item, io);
}

/// An atomic operation that no device has.
template <class T>
void atomic_multiply(T& target, T value) {
  kiln::atomic_update(target, [=](T old) { return mul<T>(old, value | 1); });
}

/// Replaces an odd value, and gives what it found.
template <class T>
T atomic_replace_odd(T& target, T value) {
  return kiln::atomic_compare_exchange(target, T(kiln::atomic_load(target) | 1), value);
}

// Uses of subgroups whose totals are the same at any width.

template <int Rank>
void count_by_reduce(const Item<Rank>& item, const Io& io, u64 value) {
  const u32 total = item.subgroup().reduce(u32(value));
  if (item.subgroup().lane() == 0) io.count(0, total);
}

template <int Rank>
void count_by_scan(const Item<Rank>& item, const Io& io, u64 value) {
  const kiln::Subgroup subgroup = item.subgroup();
  const u64 total = subgroup.inclusive_scan(value);
  if (subgroup.lane() == subgroup.size() - 1) io.count(1, total);
}

template <int Rank>
void count_by_ballot(const Item<Rank>& item, const Io& io, u64 value) {
  const u64 lanes = item.subgroup().ballot(value % 3 == 0);
  io.emit(item, lanes >> item.subgroup().lane() & 1);
  if (item.subgroup().lane() == 0) io.count(2, std::popcount(lanes));
}

template <int Rank>
void count_by_shuffle(const Item<Rank>& item, const Io& io, u64 value) {
  const u64 theirs = item.subgroup().shuffle_xor(value, 1);
  io.count(3, theirs * item.subgroup().shuffle_xor(item.local_linear() + 1, 1));
}

template <int Rank>
void count_by_neighbour(const Item<Rank>& item, const Io& io, u64 value) {
  const kiln::Subgroup subgroup = item.subgroup();
  const u16 earlier = subgroup.shuffle_up(u16(value), 1);
  io.count(5,
           (subgroup.lane() == 0 ? 0 : earlier) + (subgroup.lane() == subgroup.size() - 1 ? u16(value) : 0));
}

template <int Rank>
void count_by_broadcast(const Item<Rank>& item, const Io& io, u64 value) {
  const kiln::Subgroup subgroup = item.subgroup();
  const u8 last = subgroup.broadcast(u8(value), subgroup.size() - 1);
  io.count(6, (subgroup.lane() == 0 ? last : 0) + (subgroup.lane() == subgroup.size() - 1 ? 0 : u8(value)));
}

template <int Rank>
void count_by_vote(const Item<Rank>& item, const Io& io, u64 value) {
  const bool own = value % 8 == 0;
  const bool any = item.subgroup().any(own);
  io.emit(item, own + 2 * (any == (item.subgroup().reduce(u32(own)) != 0)));
}

}  // namespace fuzz
