// What a launch learns from its arguments: its device, its local memory, and its label.
#include "kiln/kernel/arguments.hpp"

#include <string>
#include <string_view>

#include "kernel/describe.hpp"
#include "runtime/launch/texts.hpp"

namespace kiln::detail {

void Submission::use(Device device) {
  if (queue_ != nullptr && queue_->device() != device) {
    refuse(operation_, "an array is on " + device.name() + " but the queue is of " + queue_->device().name() +
                           "; move it with kiln::to_device(queue, array)");
  }
  if (device_ != nullptr && Device(*device_) != device) {
    refuse(operation_, "the arrays are on different devices, " + Device(*device_).name() + " and " +
                           device.name() + "; move one with kiln::to_device(queue, array)");
  }
  device_ = &device.state();
}

const Queue& Submission::queue() const {
  if (queue_ != nullptr) return *queue_;
  return (device_ != nullptr ? Device(*device_) : current_device()).default_queue();
}

std::size_t Submission::reserve_local(std::span<const Index> shape, std::size_t element_bytes,
                                      std::size_t alignment) {
  // Far more than any device has, so that the runtime names the real limit, and sums cannot overflow.
  constexpr std::size_t too_much = std::size_t{1} << 48;
  std::size_t bytes = element_bytes;
  for (const Index extent : shape) {
    if (extent < 0) refuse(operation_, "local memory of shape " + describe(shape) + " has a negative extent");
    if (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > too_much) {
      refuse(operation_, "local memory of shape " + describe(shape) + " is more than the device's limit of " +
                             std::to_string(queue().device().limits().local_bytes) + " bytes");
    }
  }
  const std::size_t offset = (local_bytes_ + alignment - 1) / alignment * alignment;
  // Whole words, since a GPU's narrow atomic updates the word around it.
  local_bytes_ = (offset + bytes + 3) / 4 * 4;
  return offset;
}

const char* label_from_signature(const char* signature) {
  std::string_view name = signature;
  if (const auto start = name.find("F = "); start != std::string_view::npos) {
    name = name.substr(start + 4, name.rfind(']') - start - 4);
  }
  // Clang spells a lambda's type "(lambda at file:line:column)".
  constexpr std::string_view lambda = "(lambda at ";
  if (const auto start = name.find(lambda); start != std::string_view::npos) {
    name = name.substr(start + lambda.size());
    name = name.substr(0, name.rfind(':', name.find(')')));
  }
  return runtime::find_text(runtime::add_text(name));
}

}  // namespace kiln::detail
