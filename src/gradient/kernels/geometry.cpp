#include "gradient/kernels/geometry.hpp"

#include <algorithm>
#include <bit>

#include "kiln/kernel/range.hpp"

namespace kiln::gradient {
namespace {

using detail::DerivativeAxis;
using detail::divide_up;
using detail::Frame;
using detail::Geometry;
using Axes = std::span<DerivativeAxis>;

/// Several for each core, so that one slow tile does not hold up the rest.
constexpr Index tiles_per_core = 8;

Index extent_of(const DerivativeAxis& axis) { return axis.end - axis.first; }

Index power_of_two_from(Index count) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

Geometry cpu_tiles(Axes axes, Index cores) {
  // Three planes of so many elements of each array stay in a core's cache, for a stencil's neighbours.
  constexpr Index plane_elements = 8192, fewest_rows = 8, vector_elements = 64;
  const std::size_t last = axes.size() - 1;
  const auto cut = [](DerivativeAxis& axis, Index longest) {
    axis.tiles = divide_up(extent_of(axis), longest);
    axis.tile = divide_up(extent_of(axis), axis.tiles);
    axis.tiles = divide_up(extent_of(axis), axis.tile);
  };
  for (DerivativeAxis& axis : axes) cut(axis, extent_of(axis));
  if (last >= 1) cut(axes[last], plane_elements);
  if (last >= 2) cut(axes[last - 1], std::max(plane_elements / axes[last].tile, fewest_rows));
  const auto product = [&](Index DerivativeAxis::* member) {
    Index all = 1;
    for (const DerivativeAxis& axis : axes) all *= axis.*member;
    return all;
  };
  const Index wanted = cores > 1 ? cores * tiles_per_core : 1;
  for (DerivativeAxis& axis : axes) {
    Index length = divide_up(axis.tile, divide_up(wanted, product(&DerivativeAxis::tiles)));
    if (&axis == &axes.back()) length = divide_up(length, vector_elements) * vector_elements;
    axis.tile = std::min(axis.tile, length);
    axis.tiles = divide_up(extent_of(axis), axis.tile);
  }
  return {.groups = {product(&DerivativeAxis::tiles), 1, 1},
          .iterations_per_item = product(&DerivativeAxis::tile)};
}

/// Each item runs `depth` iterations along the first axis, in a group of `columns` by `rows`.
Geometry grid(Axes axes, Index columns, Index rows, Index depth) {
  const std::size_t last = axes.size() - 1;
  Geometry geometry{.group_size = {static_cast<std::uint32_t>(columns), static_cast<std::uint32_t>(rows), 1},
                    .iterations_per_item = depth};
  for (std::size_t number = 0; number <= last; ++number) {
    DerivativeAxis& axis = axes[number];
    const std::size_t dimension = std::min<std::size_t>(last - number, 2);
    axis.tile = number == 0 ? depth : 1;
    axis.tiles = divide_up(axis.end - axis.origin, axis.tile * geometry.group_size[dimension]);
    geometry.groups[dimension] *= axis.tiles;
  }
  return geometry;
}

Geometry gpu_tiles(Axes axes, Index items, Index depth) {
  constexpr Index line_items = 32, row_items = 64;
  if (axes.size() == 1) return grid(axes, items, 1, depth);
  DerivativeAxis& last = axes.back();
  // Rows usually start on a cache line, and a subgroup is faster on one line than on two.
  if (last.step == 1 && extent_of(last) >= row_items)
    last.origin -= (last.begin + last.first) & (line_items - 1);
  const Index height = divide_up(extent_of(axes[axes.size() - 2]), axes.size() == 2 ? depth : 1);
  const Index widest = axes.size() > 2 && height >= items / row_items ? std::min(row_items, items) : items;
  const Index columns = std::min(power_of_two_from(last.end - last.origin), widest);
  return grid(axes, columns, std::min(items / columns, power_of_two_from(height)), depth);
}

/// The longer each item runs, the fewer atomic additions meet at one element.
Geometry crowds(Axes axes, Index units) {
  constexpr Index groups_per_unit = 16;
  const Geometry single = grid(axes, detail::crowd_items, 1, 1);
  const Index groups = single.groups[0] * single.groups[1] * single.groups[2];
  return grid(axes, detail::crowd_items, 1,
              std::clamp<Index>(groups / (units * groups_per_unit), 1, axes[0].tiles));
}

Geometry shell(Axes axes, bool on_cpu, Index units, Index items) {
  Index whole = 1, inner = 1;
  for (const DerivativeAxis& axis : axes) {
    whole *= extent_of(axis);
    inner *= axis.inner_end - axis.inner_first;
  }
  axes[0].tiles = whole - inner;
  axes[0].tile = on_cpu ? divide_up(axes[0].tiles, units * tiles_per_core) : items;
  return {.groups = {divide_up(axes[0].tiles, axes[0].tile), 1, 1},
          .group_size = {static_cast<std::uint32_t>(on_cpu ? 1 : items), 1, 1},
          .iterations_per_item = on_cpu ? axes[0].tile : 1};
}

}  // namespace

Geometry plan_geometry(Frame frame, Axes axes, Device device, const KernelInfo& kernel) {
  constexpr int few_registers = 64;
  const Limits& limits = device.limits();
  const bool on_cpu = device.capabilities().prefers_loops;
  const Index most =
      std::min({kernel.registers > few_registers ? 128 : 256, kernel.max_group_items, limits.group_size[0]});
  const auto items = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(most)));
  for (DerivativeAxis& axis : axes) axis.origin = axis.first;
  if (frame == Frame::shell) return shell(axes, on_cpu, limits.compute_units, std::min<Index>(items, 128));
  if (frame == Frame::crowds) return crowds(axes, limits.compute_units);
  if (on_cpu) return cpu_tiles(axes, limits.compute_units);
  return gpu_tiles(axes, items, frame == Frame::deep_tiles ? detail::tile_depth : 1);
}

}  // namespace kiln::gradient
