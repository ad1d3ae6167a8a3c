#include "gradient/pass.hpp"

#include <algorithm>

#include "kernel/describe.hpp"

namespace kiln::gradient {

using Port = StepRecord::Port;

class PassState {
 public:
  PassState(const StepRecord& record, const Arithmetic& arithmetic)
      : record(record), arithmetic(arithmetic), apart(record.ports.size()), was_zero(record.ports.size()) {
    for (std::size_t k = 0; k < record.ports.size(); ++k)
      was_zero[k] = !record.ports[k].variable || record.ports[k].variable->shadow.is_zero();
  }

  const Port& port(detail::RawPort raw) const { return record.ports.at(raw.number); }

  /// Whether a port shares elements with another, which is an output or else an input.
  bool meets(const Port& port, bool output) const {
    return std::ranges::any_of(record.ports, [&](const Port& other) {
      return &other != &port && other.is_output == output && other.variable == port.variable &&
             other.region.area().overlaps(port.region.area());
    });
  }

  Placement derivative(detail::RawPort raw) {
    const Port& own = port(raw);
    Placement& placement = apart[raw.number];
    if (!placement && own.variable) return own.variable->shadow.settled();
    if (!placement) {
      placement = Placement::allocate(own.region.device, own.region.span());
      arithmetic.zero({own.region, placement});
    }
    return placement;
  }

  void receive(detail::RawPort raw, const Placed& from) const {
    const Port& own = port(raw);
    if (!own.variable) return;
    is_adjoint ? own.variable->shadow.add(own.region, from) : own.variable->shadow.assign(own.region, from);
  }

  const StepRecord& record;
  const Arithmetic& arithmetic;
  /// For each port, a derivative that is not in its variable's shadow, if it has one.
  std::vector<Placement> apart;
  std::vector<bool> was_zero;
  bool is_adjoint = false;
};

void run_tangent(const StepRecord& record, const Arithmetic& arithmetic,
                 const detail::Step::Derivative& rule) {
  PassState state(record, arithmetic);
  for (std::size_t k = 0; k < record.ports.size(); ++k) {
    const Port& port = record.ports[k];
    if (!port.is_output && port.variable && state.meets(port, true))
      state.apart[k] = port.variable->shadow.copy(port.region);
  }
  for (const Port& port : record.ports) {
    if (port.is_output && port.variable) port.variable->shadow.claim(port.region);
  }
  detail::Pass pass(state);
  rule(pass);
}

void run_adjoint(const StepRecord& record, const Arithmetic& arithmetic, const detail::Step::Derivative& rule,
                 bool is_collective) {
  const auto has_adjoint = [](const Port& port) {
    return port.is_output && port.variable && !port.variable->shadow.is_zero();
  };
  if (!is_collective && std::ranges::none_of(record.ports, has_adjoint)) return;
  PassState state(record, arithmetic);
  state.is_adjoint = true;
  for (std::size_t k = 0; k < record.ports.size(); ++k) {
    const Port& port = record.ports[k];
    if (port.is_output && port.variable && state.meets(port, false))
      state.apart[k] = port.variable->shadow.take(port.region);
  }
  detail::Pass pass(state);
  rule(pass);
  for (std::size_t k = 0; k < record.ports.size(); ++k) {
    const Port& port = record.ports[k];
    if (port.is_output && port.variable && !state.apart[k]) port.variable->shadow.clear(port.region);
  }
}

}  // namespace kiln::gradient

namespace kiln::detail {

BufferPart Pass::value(RawKept kept) const {
  if (kept.number < 0) runtime::fail("a rule asks for values that its step has not kept");
  const auto& [saved, address] = state_.record.kept.at(kept.number);
  if (!saved) return {};
  const auto lock = gradient::lock_variables();
  const gradient::Placement& placement = saved->version->placement();
  return {placement.buffer, placement.at(address)};
}

BufferPart Pass::derivative(RawPort port) const {
  const gradient::Region& region = state_.port(port).region;
  if (region.bytes() == 0) return {Buffer::allocate(region.device, 0)};
  const gradient::Placement placement = state_.derivative(port);
  return {placement.buffer, placement.at(region.data)};
}

bool Pass::is_zero(RawPort port) const {
  const gradient::Port& own = state_.port(port);
  if (!own.variable) return true;
  return own.is_output == state_.is_adjoint ? state_.was_zero[port.number] : false;
}

bool Pass::replace(RawPort port) const {
  const gradient::Port& own = state_.port(port);
  return own.variable && !state_.meets(own, false) && own.variable->shadow.claim(own.region);
}

void Pass::pass_on(RawPort to, RawPort from) const {
  state_.receive(to, {state_.port(from).region, state_.derivative(from)});
}

void Pass::pass_on(RawPort to, const Buffer& buffer, const Elements& elements) const {
  const gradient::Region& region = state_.port(to).region;
  if (!std::ranges::equal(elements.shape, region.shape)) {
    runtime::fail("a rule has given a derivative of shape ", describe(elements.shape),
                  " for an array of shape ", describe(region.shape));
  }
  state_.receive(to, {gradient::Region(buffer.device(), elements), {buffer}});
}

}  // namespace kiln::detail
