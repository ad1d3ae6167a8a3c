// What generated kernels are made of, and the `main` that runs them and prints a hash of their results.
// With arguments it runs only the kernels of those names; with --devices it lists the devices.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <string_view>
#include <type_traits>
#include <vector>

#include <kiln/kiln.hpp>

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

/// A kernel's global memory.
struct Io {
  const i64* inputs;
  const u64* zeros;
  u64* outputs;
  u32* boards;
  u32* counters;
  i64 argument;

  i64 input(u64 index) const { return inputs[index % input_count]; }
  void count(u64 counter, u64 amount) const {
    kiln::atomic_add(counters[counter % counter_count], u32(amount));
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

  /// The group's own block of global memory, indexed like a tile.
  template <int Rank>
  auto board(const Item<Rank>& item) const {
    return [this, &item](const kiln::Position<Rank>& slot) -> u32& {
      Index linear = 0;
      for (int axis = 0; axis < Rank; ++axis)
        linear = linear * item.extent(axis) + item.group_origin(axis) + slot[axis];
      return boards[linear];
    };
  }
};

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

// The host's side.

inline std::vector<std::string_view> chosen_names;

void run_kernels();

/// Small and large numbers of both signs.
inline std::vector<i64> make_inputs() {
  std::vector<i64> inputs(input_count);
  u64 state = 1;
  for (i64& input : inputs) {
    state = state * 6364136223846793005 + 1442695040888963407;
    input = i64(state) >> (state >> 20) % 64;
  }
  return inputs;
}

template <class T>
void add_to_hash(u64& hash, const kiln::Array<T>& array) {
  for (const T value : kiln::to_host(array)) hash = std::rotl(hash ^ value, 23) * 0x100000001b3;
}

/// `start(io)` queues the kernel.
template <class Start>
u64 hash_results(Index items, i64 argument, const Start& start) {
  const auto inputs = kiln::to_device(make_inputs());
  const auto zeros = kiln::to_device(std::vector<u64>(items));
  const auto outputs = kiln::to_device(std::vector<u64>(items));
  const auto boards = kiln::to_device(std::vector<u32>(items));
  const auto counters = kiln::to_device(std::vector<u32>(counter_count));
  const Io io = {inputs.view().data(), zeros.view().data(),    outputs.view().data(),
                 boards.view().data(), counters.view().data(), argument};
  start(io);
  u64 hash = 0;
  add_to_hash(hash, outputs);
  add_to_hash(hash, boards);
  add_to_hash(hash, counters);
  return hash;
}

/// Runs whole groups, edge groups, and groups smaller than the tile. `start(range, group, io)` queues each.
template <int Rank, class Start>
void run_shapes(const char* name, const kiln::Shape<Rank>& tile, const Start& start) {
  if (!chosen_names.empty() && std::ranges::count(chosen_names, std::string_view(name)) == 0) return;
  std::printf("%s: started\n", name);
  for (int round = 0; round < 4; ++round) {
    kiln::Shape<Rank> extents;
    kiln::Shape<Rank> group;
    for (int axis = 0; axis < Rank; ++axis) {
      group[axis] = round < 2 ? tile[axis] : std::max<Index>(tile[axis] * (round - 1) / 3 + axis % 2, 1);
      extents[axis] =
          (Rank == 1 ? 5 : 2) * group[axis] + (round == 0 ? 0 : (3 * round + axis - 2) % group[axis]);
    }
    std::fflush(stdout);
    try {
      const u64 hash = hash_results(extents.count(), 5 * round + 2,
                                    [&](const Io& io) { start(kiln::Range(extents), group, io); });
      std::printf("%s: %016llx\n", name, static_cast<unsigned long long>(hash));
    } catch (const kiln::Error& error) {
      std::printf("%s: error: %s\n", name, error.what());
    }
  }
  std::printf("%s: done\n", name);
}

template <Index... tile, class Kernel>
void run(const char* name, const Kernel& kernel) {
  run_shapes(name, kiln::Shape(tile...), [&](const auto& range, const auto& group, const Io& io) {
    kiln::launch(range.group(group), kernel, io);
  });
}

template <Index... tile, class Kernel>
void run_fixed(const char* name, const Kernel& kernel) {
  run_shapes(name, kiln::Shape(tile...), [&](const auto& range, const auto& /*group*/, const Io& io) {
    kiln::launch(range.template group<tile...>(), kernel, io);
  });
}

/// Runs a kernel whose items never cooperate as a `parallel_for`, with the whole range for its one group.
template <Index... tile, class Kernel>
void run_as_loop(const char* name, const Kernel& kernel) {
  constexpr int rank = sizeof...(tile);
  run_shapes(name, kiln::Shape(tile...), [&](const auto& range, const auto& /*group*/, const Io& io) {
    kiln::Shape<rank> extents;
    for (int axis = 0; axis < rank; ++axis) extents[axis] = range.extent(axis);
    kiln::parallel_for(extents, [kernel, extents, io](auto... indices) {
      const kiln::Position<rank> position(indices...);
      std::array<kiln::detail::Place, rank> places;
      for (int axis = 0; axis < rank; ++axis)
        places[axis] = {position[axis], 0, extents[axis], 1, 0, extents[axis], 0, 1};
      kernel(Item<rank>(places), io);
    });
  });
}

}  // namespace fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers): each generated program is one file.
int main(int argc, char** argv) {
  fuzz::chosen_names.assign(argv + 1, argv + argc);
  try {
    kiln::current_device();  // throws if the settings name no usable device
    if (argc == 2 && fuzz::chosen_names[0] == "--devices") {
      for (const kiln::Device& device : kiln::devices()) std::puts(device.name().c_str());
    } else {
      fuzz::run_kernels();
    }
  } catch (const kiln::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
