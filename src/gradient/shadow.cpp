#include "gradient/shadow.hpp"

#include "runtime/queue/observer.hpp"

namespace kiln::gradient {

bool Shadow::is_covered_by(const Region& region) const {
  return region.bytes() == span_.bytes() && region.span().contains(span_) && !region.repeats();
}

const Placement& Shadow::unsettled() {
  if (placement_) return placement_;
  placement_ = Placement::allocate(device_, span_);
  owed_ = {placement_.area(span_), [to = placement_, span = span_] {
             const runtime::Unobserved unobserved;
             const std::byte zero{};
             detail::fill_bytes(to.buffer.device().default_queue(), to.buffer, to.offset(span.begin), &zero,
                                1, span.bytes());
           }};
  return placement_;
}

const Placement& Shadow::settled() {
  unsettled();
  owed_.settle();
  return placement_;
}

bool Shadow::claim(const Region& region) {
  return !region.repeats() && owed_.waive(region.area_in(unsettled()));
}

void Shadow::clear(const Region& region) {
  if (is_zero() || is_covered_by(region)) return drop();
  if (!claim(region)) owed_.settle();
  owed_ = {region.area_in(placement_),
           [region, to = placement_, arithmetic = arithmetic_] { arithmetic.zero({region, to}); }};
}

void Shadow::drop() {
  owed_ = {};
  placement_ = {};
}

Placement Shadow::take(const Region& region) {
  Placement taken = is_covered_by(region) ? settled() : copy(region);
  clear(region);
  return taken;
}

Placement Shadow::copy(const Region& region) {
  Placement copied = Placement::allocate(device_, region.span());
  if (is_zero()) {
    arithmetic_.zero({region, copied});
  } else {
    copy_span(copied, settled(), region.span());
  }
  return copied;
}

void Shadow::assign(const Region& region, const Placed& from) {
  arithmetic_.assign({region, claim(region) ? placement_ : settled()}, from);
}

void Shadow::add(const Region& region, const Placed& from) {
  const bool was_zero = is_zero() && !region.repeats();
  if (claim(region)) return arithmetic_.assign({region, placement_}, from);
  was_zero ? arithmetic_.assign({region, settled()}, from) : arithmetic_.add({region, settled()}, from);
}

}  // namespace kiln::gradient
