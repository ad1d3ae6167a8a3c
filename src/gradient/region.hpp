// The layout of an array, and the little arithmetic that a tape itself does on such arrays.
#pragma once

#include "gradient/versions.hpp"
#include "kiln/gradient/tape.hpp"

namespace kiln::gradient {

/// Elements, at the addresses of the program's own run. The strides count elements.
struct Region {
  Region(Device device, const detail::Elements& elements, std::size_t real_bytes = 0);

  /// Row-major elements of the same shape, from `first` on.
  Region row_major(const void* first) const;
  detail::Elements elements(const void* first) const { return {first, element_bytes, shape, strides}; }
  Area area() const;
  Area area_in(const Placement& placement) const { return Area(elements(placement.at(data))); }
  Span span() const { return Span(area()); }
  std::size_t bytes() const;
  bool is_row_major() const;
  /// Whether several indices may name one element.
  bool repeats() const;

  Device device;
  std::uintptr_t data;
  std::size_t element_bytes;
  /// The size of the real numbers in an element; 0 if it is not known.
  std::size_t real_bytes;
  std::vector<Index> shape, strides;
};

/// A region, and where it now lies.
struct Placed {
  const Region& region;
  Placement placement;
};

/// Each of these queues its work on the default queue of the destination's device.
class Arithmetic {
 public:
  explicit Arithmetic(detail::BoxKernels kernels) : kernels_(kernels) {}

  void zero(const Placed& to) const;
  /// Requires real elements.
  void fill_with_ones(const Placed& to) const;
  /// These two require one shape, and regions that do not overlap. Only `add` takes a destination that
  /// repeats, and it throws unless one of the regions knows its real numbers to be floats or doubles.
  void assign(const Placed& to, const Placed& from) const;
  void add(const Placed& to, const Placed& from) const;

 private:
  void update(detail::BoxUpdate::Kind kind, std::size_t word_bytes, const Placed& to, const Placed& from,
              double value = 0) const;

  detail::BoxKernels kernels_;
};

}  // namespace kiln::gradient
