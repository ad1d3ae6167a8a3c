// The ways to launch a generated kernel. A program is one file that defines `cases`, linked with main.cpp.
#pragma once

#include <array>
#include <span>
#include <type_traits>

#include <kiln/loops/parallel_for.hpp>

#include "vocabulary.hpp"

namespace fuzz {

inline constexpr int most_axes = 4;
using Sizes = std::array<Index, most_axes>;

/// The shape of one launch.
struct Plan {
  Sizes extents;
  Sizes group;
  Index begin;
  Index step;

  template <int Rank>
  static kiln::Shape<Rank> shape(const Sizes& sizes) {
    kiln::Shape<Rank> shape;
    for (int axis = 0; axis < Rank; ++axis) shape[axis] = sizes[axis];
    return shape;
  }

  template <int Rank>
  kiln::Range<Rank> range() const {
    typename kiln::Range<Rank>::Axes axes;
    for (int axis = 0; axis < Rank; ++axis)
      axes[axis] = {.begin = begin, .step = step, .extent = extents[axis]};
    return {axes, nullptr};
  }
};

/// A `Range` or a `Grid`, whose groups are sized at launch or at compile time, or a `parallel_for`.
enum class Form : u8 { range, fixed_range, grid, fixed_grid, loop };

constexpr bool is_fixed(Form form) { return form == Form::fixed_range || form == Form::fixed_grid; }
constexpr bool is_grid(Form form) { return form == Form::grid || form == Form::fixed_grid; }

/// Queues a kernel, and tells of the image that runs.
using Start = const kiln::KernelInfo&(const Plan& plan, const Io& io);

struct Case {
  const char* name;
  Form form;
  int rank;
  /// The shape of its tiles, which no group exceeds.
  Sizes tile;
  Start* start;
};

std::span<const Case> cases();

template <class Range, class Kernel>
const kiln::KernelInfo& launch(const Range& range, const Kernel& kernel, const Io& io) {
  const auto compiled = kiln::compile(range, kernel, io);
  compiled(range, io);
  return compiled.info();
}

/// The body of a loop that runs a kernel whose items never cooperate, with the whole range for its one group.
template <int Rank, class Kernel>
struct AsLoop {
  Kernel kernel;
  kiln::Shape<Rank> extents;
  Io io;

  template <class... I>
  void operator()(I... indices) const {
    const kiln::Position<Rank> position(indices...);
    std::array<kiln::detail::ItemAxis, Rank> places;
    for (int axis = 0; axis < Rank; ++axis) {
      places[axis] = {position[axis], 0, extents[axis], 1, 0, extents[axis], 0, 1};
    }
    kernel(Item<Rank>(places), io);
  }
};

/// Throws unless `kernel` has been launched.
const kiln::KernelInfo& launched_image(kiln::detail::KernelDescriptor& kernel);

template <int Rank, class Kernel>
const kiln::KernelInfo& loop(const AsLoop<Rank, Kernel>& body) {
  using namespace kiln::detail;
  kiln::parallel_for(body.extents, body);
  // `kiln::compile` takes no loops. They read no view, and so have one variant.
  using Chunks = ChunkLoop<Rank, false, AsLoop<Rank, Kernel>, Arguments<>>;
  using Tiles = TileLoop<Rank, false, AsLoop<Rank, Kernel>, Arguments<>>;
  const bool on_cpu = wants_cpu_body(kiln::current_device().default_queue());
  return launched_image(on_cpu ? descriptor<Chunks, cpu_body> : descriptor<Tiles, gpu_body>);
}

/// Without the plugin all kernels of a rank go through one launch, which is quicker to compile.
template <int Rank>
struct Indirect {
  void (*kernel)(Item<Rank>, Io);
  void operator()(const Item<Rank>& item, const Io& io) const { kernel(item, io); }
};

template <Form form, Index... tile, class Kernel>
const kiln::KernelInfo& start(const Plan& plan, const Kernel& kernel, const Io& io) {
  constexpr int rank = sizeof...(tile);
  if constexpr (form == Form::loop) {
    return loop<rank, Kernel>({kernel, Plan::shape<rank>(plan.extents), io});
  } else if constexpr (form == Form::range || !kiln::detail::has_plugin) {
    return fuzz::launch(plan.range<rank>().group(Plan::shape<rank>(plan.group)), kernel, io);
  } else if constexpr (form == Form::fixed_range) {
    return fuzz::launch(plan.range<rank>().template group<tile...>(), kernel, io);
  } else if constexpr (form == Form::grid) {
    const auto grid = kiln::Grid::covering(Plan::shape<rank>(plan.extents));
    return fuzz::launch(grid.group(Plan::shape<rank>(plan.group)), kernel, io);
  } else {
    const auto grid = kiln::Grid::covering(Plan::shape<rank>(plan.extents));
    return fuzz::launch(grid.template group<tile...>(), kernel, io);
  }
}

template <Form form, Index... tile, class Kernel>
constexpr Case make_case(const char* name, Kernel /*kernel*/) {
  Start* const function = [](const Plan& plan, const Io& io) -> const kiln::KernelInfo& {
    using Launched = std::conditional_t<kiln::detail::has_plugin, Kernel, Indirect<sizeof...(tile)>>;
    return start<form, tile...>(plan, Launched{Kernel{}}, io);
  };
  return {name, form, sizeof...(tile), {tile...}, function};
}

}  // namespace fuzz
