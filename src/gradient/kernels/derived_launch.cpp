#include "gradient/kernels/derived_launch.hpp"

#include <algorithm>

#include "gradient/kernels/geometry.hpp"
#include "runtime/queue/observer.hpp"
#include "runtime/support.hpp"

namespace kiln::gradient {
namespace {

using detail::Derived;

void put_word(std::vector<std::byte>& bytes, std::size_t offset, std::uintptr_t word) {
  std::memcpy(&bytes[offset], &word, sizeof word);
}

}  // namespace

Index Box::count(std::size_t rank) const {
  Index count = 1;
  for (std::size_t axis = 0; axis < rank; ++axis) count *= std::max<Index>(end[axis] - first[axis], 0);
  return count;
}

DerivedLaunch::DerivedLaunch(std::shared_ptr<const FrozenLaunch> launch, std::span<const Binding> bindings,
                             bool moves_values)
    : launch_(std::move(launch)),
      layout_(static_cast<std::uint32_t>(launch_->block.size()),
              static_cast<std::uint32_t>(launch_->range.size())),
      bytes_(launch_->block) {
  bytes_.resize(layout_.state);
  if (std::ranges::any_of(bindings.subspan(launch_->first_copied), &Binding::shadow)) {
    runtime::fail("gradient: the kernel at ", launch_->label,
                  " reads differentiated data through a captured reference or object pointer; pass its array "
                  "as an argument");
  }
  for (std::size_t k = 0; k < launch_->slots.size(); ++k) {
    const std::optional<std::size_t> listed = launch_->slots[k].listed;
    if (!listed || bindings[*listed].shadow == nullptr) continue;
    set_shadow(k, bindings[*listed].shadow);
    state.active |= detail::source_bit(k);
  }
  if (moves_values) move_values(bindings);
  state.local_bytes =
      runtime::round_up(launch_->geometry.dynamic_local_bytes, detail::dynamic_local_alignment);
}

void DerivedLaunch::move_values(std::span<const Binding> bindings) {
  const std::span slots(launch_->slots);
  const auto is_moved = [&](const FrozenOperand& slot) {
    return slot.listed && launch_->operands[*slot.listed].needs_values;
  };
  for (std::size_t k = 0; k < slots.size(); ++k) {
    const FrozenOperand& slot = slots[k];
    const std::uint32_t offset = launch_->facts()[k].offset;
    // Its tag would name an array that may be gone.
    if (slot.view) put_word(bytes_, offset + sizeof(void*), 0);
    // A pointer that is never followed may be the end of another's elements.
    const auto leader = slot.listed ? slots.begin() + static_cast<std::ptrdiff_t>(k)
                                    : std::ranges::find_if(slots, [&](const FrozenOperand& other) {
                                        return is_moved(other) && !other.view && !slot.view &&
                                               other.allocation.begin() <= slot.pointer &&
                                               slot.pointer <= other.allocation.end();
                                      });
    if (leader == slots.end() || !is_moved(*leader)) continue;
    put_word(
        bytes_, offset,
        slot.pointer - leader->pointer + reinterpret_cast<std::uintptr_t>(bindings[*leader->listed].values));
  }
}

std::byte* DerivedLaunch::shadow(std::size_t operand) const {
  return const_cast<std::byte*>(
      runtime::pointer_at(bytes_.data(), layout_.mirror + launch_->facts()[operand].offset));
}

void DerivedLaunch::set_shadow(std::size_t operand, const void* shadow) {
  put_word(bytes_, layout_.mirror + launch_->facts()[operand].offset,
           reinterpret_cast<std::uintptr_t>(shadow));
}

void DerivedLaunch::share_shadows(std::span<const Shadowed> others) {
  const detail::DerivativeFacts& facts = *launch_->derivatives.facts;
  if (facts.reads_indirectly == 0 && facts.writes_indirectly == 0) return;
  std::vector<detail::ShadowRange> ranges;
  for (const auto& [data, bytes, shadow] : others)
    ranges.push_back({reinterpret_cast<std::uintptr_t>(data), bytes, static_cast<std::byte*>(shadow)});
  for (std::size_t k = 0; k < launch_->slots.size(); ++k) {
    const FrozenOperand& slot = launch_->slots[k];
    if (shadow(k) == nullptr) continue;
    const runtime::Area area = slot.area();
    ranges.push_back({area.begin(), area.end() - area.begin(),
                      shadow(k) - static_cast<std::ptrdiff_t>(slot.pointer - area.begin())});
  }
  if (ranges.empty()) return;
  const std::span bytes = std::as_bytes(std::span(ranges));
  table_ = detail::Buffer::allocate(launch_->queue.device(), bytes.size());
  detail::copy_to_device(launch_->queue, table_, 0, bytes.data(), bytes.size());
  state.ranges = static_cast<const detail::ShadowRange*>(table_.data());
  state.range_count = ranges.size();
  state.active |= detail::indirect_source;
}

void DerivedLaunch::run(Derived which) {
  for (std::size_t axis = 0; axis < launch_->range.size(); ++axis) {
    const detail::RangeAxis& given = launch_->range[axis];
    axes_[axis] = {};
    axes_[axis].begin = given.begin;
    axes_[axis].step = given.step;
    axes_[axis].end = given.extent;
  }
  start(which);
}

void DerivedLaunch::run(Derived which, const Box& box, const Box& inner, const Box& fresh) {
  for (std::size_t axis = 0; axis < launch_->range.size(); ++axis) {
    axes_[axis] = {0,
                   1,
                   box.first[axis],
                   box.end[axis],
                   inner.first[axis],
                   inner.end[axis],
                   fresh.first[axis],
                   fresh.end[axis],
                   0,
                   0,
                   0};
  }
  start(which);
}

void DerivedLaunch::run_outside(const Box& inner) {
  Box whole;
  for (std::size_t axis = 0; axis < launch_->range.size(); ++axis) {
    whole.first[axis] = launch_->range[axis].begin;
    whole.end[axis] = whole.first[axis] + launch_->range[axis].extent;
  }
  if (!(whole == inner)) run(Derived::adjoint, whole, inner);
}

void DerivedLaunch::start(Derived which) {
  const runtime::Unobserved unobserved;
  detail::KernelDescriptor& kernel = *launch_->kernel(which);
  const detail::Frame frame =
      launch_->derivatives.facts->frames[static_cast<std::size_t>(which)][launch_->is_on_cpu() ? 0 : 1];
  const std::span axes = std::span(axes_).first(launch_->range.size());

  std::vector<std::byte> storage(kernel.argument_bytes + kernel.argument_alignment);
  void* aligned = storage.data();
  std::size_t room = storage.size();
  auto* arguments =
      static_cast<std::byte*>(std::align(kernel.argument_alignment, kernel.argument_bytes, aligned, room));
  std::ranges::copy(bytes_, arguments);
  std::memcpy(arguments + layout_.state, &state, sizeof state);
  std::ranges::copy(std::as_bytes(axes), arguments + layout_.axes);

  detail::Geometry geometry = launch_->geometry;
  geometry.dynamic_local_bytes = 2 * state.local_bytes;
  if (frame != detail::Frame::own) {
    const Device device = launch_->queue.device();
    geometry = plan_geometry(frame, axes, device, detail::kernel_info(device, kernel, arguments));
    std::ranges::copy(std::as_bytes(axes), arguments + layout_.axes);
  }
  constexpr const char* names[] = {
      "", "tangent", "adjoint", "adjoint", "adjoint (gather)", "adjoint (shared)", "adjoint (scatter)"};
  const std::string label = std::string(names[static_cast<std::size_t>(which)]) + " of " + launch_->label;
  detail::launch(launch_->queue, kernel, arguments, geometry, label.c_str());
}

}  // namespace kiln::gradient
