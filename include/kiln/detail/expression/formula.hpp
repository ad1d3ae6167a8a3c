// An expression as kernels see it: its functions and scalars, and a pointer for each of its arrays.
//
// Reading an element has two steps, `fetch` and `compute`, so that an item can start many loads before it
// waits for the first. A formula names no rank, so one kernel serves every shape.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "kiln/detail/expression/operand.hpp"
#include "kiln/detail/expression/sweep.hpp"
#include "kiln/kernel/library.hpp"

namespace kiln::detail {

/// A cast that gives the same on every device.
template <class T, class From>
T convert(const From& value) {
  if constexpr (std::integral<T> && !std::same_as<T, bool> && Floating<From>) {
    return kiln::saturating_cast<T>(value);
  } else {
    return static_cast<T>(value);
  }
}

// Each formula says how many operands it has, which of those are coordinates (a bit for each), and how many
// bytes it loads. `at` is the number of its first operand. `fetch` fills a parameter, because the host's
// calling convention would pack a returned struct of floats into vectors, which then stay in memory.

template <class T>
struct Load {
  using Fetched = T;
  static constexpr int operands = 1;
  static constexpr std::uint64_t coordinates = 0;
  static constexpr std::size_t bytes = sizeof(T);

  template <int at>
  static void fetch(T& to, const void* const* data, const Index* offsets) {
    to = static_cast<const T*>(data[at])[offsets[at]];
  }
  static const T& compute(const T& fetched) { return fetched; }
};

struct Coordinate {
  using Fetched = Index;
  static constexpr int operands = 1;
  static constexpr std::uint64_t coordinates = 1;
  /// It loads nothing, but takes registers as if it did.
  static constexpr std::size_t bytes = 4;

  template <int at>
  static void fetch(Index& to, const void* const* /*data*/, const Index* offsets) {
    to = offsets[at];
  }
  static Index compute(Index fetched) { return fetched; }
};

template <class T>
struct Constant {
  struct Fetched {};
  static constexpr int operands = 0;
  static constexpr std::uint64_t coordinates = 0;
  static constexpr std::size_t bytes = 0;

  template <int at>
  static void fetch(Fetched& /*to*/, const void* const* /*data*/, const Index* /*offsets*/) {}
  const T& compute(Fetched /*fetched*/) const { return value; }

  T value;
};

template <std::size_t k, class T>
const T& stored(const Stored<k, T>& slot) {
  return slot.value;
}

template <class F, class Sequence, class... Parts>
struct Call;

template <class F, std::size_t... k, class... Parts>
struct Call<F, std::index_sequence<k...>, Parts...> {
  template <std::size_t part>
  static constexpr int operands_before = (0 + ... + (k < part ? Parts::operands : 0));

  using Fetched = Pack<std::index_sequence<k...>, typename Parts::Fetched...>;
  static constexpr int operands = (0 + ... + Parts::operands);
  static constexpr std::uint64_t coordinates = (0 | ... | (Parts::coordinates << operands_before<k>));
  static constexpr std::size_t bytes = (0 + ... + Parts::bytes);

  template <int at>
  static void fetch(Fetched& to, const void* const* data, const Index* offsets) {
    (Parts::template fetch<at + operands_before<k>>(
         static_cast<Stored<k, typename Parts::Fetched>&>(to).value, data, offsets),
     ...);
  }
  auto compute(const Fetched& fetched) const {
    return detail::own_copy(function)(detail::stored<k>(parts).compute(detail::stored<k>(fetched))...);
  }

  F function;
  Pack<std::index_sequence<k...>, Parts...> parts;
};

/// So that an expression fits in the arguments of a kernel.
inline constexpr int max_expression_operands = 32;

/// A formula with the addresses of its arrays. Its operands are the first of any `Offsets` that it is given.
template <class Formula>
class Reader {
 public:
  static_assert(Formula::operands <= max_expression_operands,
                "kiln: an expression reads at most 32 arrays, and each use of an auto variable repeats all "
                "of its own. Declare the steps as kiln::Array, or compute a part with kiln::copy");
  using Fetched = typename Formula::Fetched;

  Reader(const Formula& formula, std::span<const Operand> operands) : formula_(formula) {
    for (int k = 0; k < Formula::operands; ++k) data_[k] = operands[k].data;
  }

  const void* data(int operand) const { return data_[operand]; }

  template <int count>
  void fetch(Fetched& to, const Offsets<count>& offsets) const {
    Formula::template fetch<0>(to, data_, offsets.of);
  }
  auto compute(const Fetched& fetched) const { return formula_.compute(fetched); }
  template <int count>
  auto operator()(const Offsets<count>& offsets) const {
    Slots<Fetched, 1> fetched;
    fetch(fetched.values[0], offsets);
    return compute(fetched.values[0]);
  }

  /// `step`, with the first `marked` operands in memory taken to be 1 in a kernel's dense variant.
  template <int marked, int count>
  static Offsets<count> mostly_unit(Offsets<count> step) {
    unroll<marked>([&](auto k) {
      if constexpr ((Formula::coordinates >> k & 1) == 0) step.of[k] = usually_one(step.of[k]);
    });
    return step;
  }

 private:
  Formula formula_;
  const void* data_[Formula::operands + 1] = {};
};

/// How many elements an item of a GPU loads at once, to keep the memory bus full without spilling registers.
constexpr Index batch_depth(std::size_t element_bytes) {
  if (element_bytes <= 4) return element_bytes == 0 || element_bytes > 2 ? 8 : 16;
  if (element_bytes <= 32) return 4;
  return element_bytes <= 64 ? 2 : 1;
}

}  // namespace kiln::detail
