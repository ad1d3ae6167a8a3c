// The derivatives of the numbers of one allocation, laid out as the numbers are. So slices and aliases of an
// array share their derivatives just as they share their elements.
#pragma once

#include "gradient/kernels/recorded_kernel.hpp"
#include "gradient/region.hpp"

namespace kiln::gradient {

/// It is zero until it is used, and has no memory until then.
class Shadow {
 public:
  Shadow(Device device, Span span, Arithmetic arithmetic)
      : device_(device), span_(span), arithmetic_(arithmetic) {}

  bool is_zero() const { return !placement_; }
  /// Whether `region` is all of it.
  bool is_covered_by(const Region& region) const;

  /// Its memory, with all zeros written.
  const Placement& settled();
  /// Its memory, for a caller that minds `owed`.
  const Placement& unsettled();
  OwedZeros& owed() { return owed_; }
  /// Whether `region` is zero, and the caller has now taken on to assign all of it.
  bool claim(const Region& region);

  void clear(const Region& region);
  /// Makes it zero, and frees its memory.
  void drop();
  /// The values in `region`, in memory of the caller's own. That is the shadow's if they are all of it.
  Placement take(const Region& region);
  Placement copy(const Region& region);

  void assign(const Region& region, const Placed& from);
  void add(const Region& region, const Placed& from);

 private:
  Device device_;
  Span span_;
  Arithmetic arithmetic_;
  Placement placement_;
  OwedZeros owed_;
};

}  // namespace kiln::gradient
