#include "gradient/region.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/queue/observer.hpp"
#include "runtime/support.hpp"

namespace kiln::gradient {
namespace {

using detail::BoxUpdate;
using Kind = BoxUpdate::Kind;

/// The strides count words.
struct Axis {
  Index extent, to, from;
};

/// At least three, with the destination's densest last, and those that follow each other joined.
std::vector<Axis> joined_axes(const Region& to, const Region& from, std::size_t word_bytes) {
  const auto words = static_cast<Index>(to.element_bytes / word_bytes);
  std::vector<Axis> given;
  for (std::size_t k = 0; k < to.shape.size(); ++k) {
    if (to.shape[k] > 1) given.push_back({to.shape[k], to.strides[k] * words, from.strides[k] * words});
  }
  std::ranges::sort(given, {}, [](const Axis& axis) { return axis.to != 0 ? std::abs(axis.to) : INT64_MAX; });
  std::vector<Axis> axes{{words, 1, 1}};
  for (const Axis& axis : given) {
    Axis& inner = axes.back();
    if (inner.extent == 1) {
      inner = axis;
    } else if (axis.to == inner.to * inner.extent && axis.from == inner.from * inner.extent) {
      inner.extent *= axis.extent;
    } else {
      axes.push_back(axis);
    }
  }
  axes.resize(std::max<std::size_t>(axes.size(), 3), {1, 0, 0});
  std::ranges::reverse(axes);
  return axes;
}

/// Calls `visit(to, from)` with the offsets of each combination of indices.
template <class Visit>
void for_each_offset(std::span<const Axis> axes, const Visit& visit, Index to = 0, Index from = 0) {
  if (axes.empty()) return visit(to, from);
  for (Index k = 0; k < axes[0].extent; ++k)
    for_each_offset(axes.subspan(1), visit, to + k * axes[0].to, from + k * axes[0].from);
}

/// The widest word that both regions can be moved in.
std::size_t word_bytes_of(const Region& to, const Region& from) {
  const std::size_t bits =
      to.element_bytes | to.data | from.data | std::max<std::size_t>(to.real_bytes, 4) | 8;
  return bits & -bits;
}

}  // namespace

Region::Region(Device device, const detail::Elements& elements, std::size_t real_bytes)
    : device(device),
      data(address_of(elements.data)),
      element_bytes(elements.element_bytes),
      real_bytes(real_bytes),
      shape(elements.shape.begin(), elements.shape.end()),
      strides(elements.strides.begin(), elements.strides.end()) {}

Region Region::row_major(const void* first) const {
  Region dense = *this;
  dense.data = address_of(first);
  Index stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) dense.strides[axis] = stride;
  return dense;
}

Area Region::area() const {
  return Area(elements(reinterpret_cast<const void*>(data)));  // NOLINT(performance-no-int-to-ptr)
}

std::size_t Region::bytes() const {
  std::size_t bytes = element_bytes;
  for (const Index extent : shape) bytes *= static_cast<std::size_t>(extent);
  return bytes;
}

bool Region::is_row_major() const {
  Index stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != stride) return false;
  }
  return true;
}

bool Region::repeats() const {
  std::vector<std::pair<Index, Index>> axes;
  for (std::size_t k = 0; k < shape.size(); ++k) {
    if (shape[k] > 1) axes.emplace_back(std::abs(strides[k]), shape[k]);
  }
  std::ranges::sort(axes);
  Index reach = 0;
  for (const auto& [stride, extent] : axes) {
    if (stride <= reach) return true;
    reach += stride * (extent - 1);
  }
  return false;
}

void Arithmetic::zero(const Placed& to) const {
  update(Kind::fill, word_bytes_of(to.region, to.region), to, to);
}

void Arithmetic::fill_with_ones(const Placed& to) const {
  if (to.region.real_bytes < sizeof(float))
    runtime::fail(
        "the result has 16 bits for each number; convert it to float, or give weights to kiln::vjp");
  update(Kind::fill, to.region.real_bytes, to, to, 1);
}

void Arithmetic::assign(const Placed& to, const Placed& from) const {
  update(Kind::assign, word_bytes_of(to.region, from.region), to, from);
}

void Arithmetic::add(const Placed& to, const Placed& from) const {
  const std::size_t real_bytes = std::max(to.region.real_bytes, from.region.real_bytes);
  if (real_bytes < sizeof(float) || to.region.element_bytes % real_bytes != 0) {
    runtime::fail(
        "the derivatives of an array that is used twice must be added, and its elements are not known to be "
        "all "
        "floats or all doubles; copy it in a parallel_for");
  }
  update(to.region.repeats() ? Kind::add_atomically : Kind::add, real_bytes, to, from);
}

void Arithmetic::update(Kind kind, std::size_t word_bytes, const Placed& to, const Placed& from,
                        double value) const {
  if (to.region.bytes() == 0) return;
  const runtime::Unobserved unobserved;
  const Device device = to.placement.buffer.device();
  const Queue& queue = device.default_queue();
  const std::vector<Axis> axes = joined_axes(to.region, from.region, word_bytes);
  const auto size = static_cast<Index>(word_bytes);
  const Axis& inner = axes.back();
  const bool is_one_run = axes[axes.size() - 2].extent == 1 && inner.to == 1 && inner.from == 1;
  const bool driver_can = kind == Kind::assign || (kind == Kind::fill && value == 0);

  if (driver_can && (is_one_run || word_bytes < sizeof(float))) {
    const bool has_runs = inner.to == 1 && inner.from == 1;
    const std::size_t bytes = word_bytes * (has_runs ? inner.extent : 1);
    return for_each_offset(
        std::span(axes).first(axes.size() - has_runs), [&](Index to_word, Index from_word) {
          const std::size_t offset = to.placement.offset(to.region.data + to_word * size);
          const std::byte zero{};
          if (kind == Kind::fill)
            return detail::fill_bytes(queue, to.placement.buffer, offset, &zero, 1, bytes);
          detail::copy_bytes(queue, to.placement.buffer, offset, from.placement.buffer,
                             from.placement.offset(from.region.data + from_word * size), bytes);
        });
  }

  Placement source = from.placement;
  if (source.buffer.device() != device) {
    source = Placement::allocate(device, from.region.span());
    copy_span(source, from.placement, from.region.span());
  }
  BoxUpdate box{kind, {}, nullptr, {}, nullptr, {}, value};
  for (int k = 0; k < 3; ++k) {
    const Axis& axis = axes[axes.size() - 3 + k];
    box.shape[k] = axis.extent;
    box.to_strides[k] = axis.to;
    box.from_strides[k] = axis.from;
  }
  for_each_offset(std::span(axes).first(axes.size() - 3), [&](Index to_word, Index from_word) {
    box.to = to.placement.at(to.region.data + to_word * size);
    box.from = source.at(from.region.data + from_word * size);
    (word_bytes == sizeof(float) ? kernels_.for_floats : kernels_.for_doubles)(queue, box);
  });
}

}  // namespace kiln::gradient
