// Opens back ends when they are first needed, and chooses the current device.
#include "kiln/runtime/device.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "kiln/runtime/mutex.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/device/driver_call.hpp"
#include "runtime/process/affinity.hpp"
#include "runtime/process/float_environment.hpp"
#include "runtime/process/headers.hpp"
#include "runtime/queue/queue_state.hpp"
#include "runtime/support.hpp"

namespace kiln {
namespace {

using detail::DeviceState;
using namespace runtime;

constinit std::atomic<std::uint32_t> program_targets = bit(Target::cpu) | bit(Target::check);
constinit runtime::Published<DeviceState> first_device;
/// The current device of the threads that have not set their own.
constinit runtime::Published<DeviceState> process_device;
constinit thread_local DeviceState* thread_device = nullptr;
const std::thread::id main_thread = std::this_thread::get_id();

class Registry {
 public:
  const BackendInfo& open(const Backend& backend) {
    Entry& entry = entries_[&backend - backend_table().data()];
    const std::scoped_lock lock(entry.mutex);
    if (entry.info.name.empty()) entry.info = discover(backend);
    return entry.info;
  }

 private:
  struct Entry {
    detail::Mutex mutex;
    BackendInfo info;
  };

  static BackendInfo discover(const Backend& backend) {
    BackendInfo info{.name = std::string(backend.name), .devices = {}, .problem = {}};
    // A driver's threads inherit both from this one.
    const DefaultFloatEnvironment floats;
    const Unpinned unpinned;
    try {
      for (auto& driver : backend.open()) {
        const auto index = static_cast<int>(info.devices.size());
        info.devices.emplace_back(*new DeviceState(backend, index, std::move(driver)));
      }
      if (info.devices.empty()) info.problem = "the driver reports no device";
    } catch (const Error& error) {
      info.problem = error.what();
    }
    return info;
  }

  std::vector<Entry> entries_{backend_table().size()};
};

const BackendInfo& open(const Backend& backend) { return immortal<Registry>().open(backend); }

/// What `register_chips` has been told.
struct ProgramChips {
  detail::Mutex mutex;
  std::map<Target, std::set<std::string>> by_target;
};

bool has_code_for(const DeviceState& device) {
  if ((device.targets() & program_targets) == 0) return false;
  auto& chips = immortal<ProgramChips>();
  const std::scoped_lock lock(chips.mutex);
  const auto named = chips.by_target.find(device.backend.target);
  return named == chips.by_target.end() || std::ranges::any_of(named->second, [&](const std::string& chip) {
           Image image{};
           image.target = named->first;
           image.architecture = chip.c_str();
           return device.driver->rank(image) > 0;
         });
}

/// The usable devices of a back end, which is opened only if the program has images for it.
std::vector<Device> built_devices(const Backend& backend) {
  if ((program_targets & (bit(backend.target) | backend.other_targets)) == 0) return {};
  std::vector<Device> found = open(backend).devices;
  std::erase_if(
      found, [](Device device) { return !device.state().traits().listed || !has_code_for(device.state()); });
  return found;
}

const Backend& find_backend(std::string_view name, std::string_view request) {
  std::string known;
  for (const Backend& backend : backend_table()) {
    if (backend.name == name) return backend;
    known += concat(known.empty() ? "" : ", ", backend.name);
  }
  fail(request, ": there is no such back end; the names are ", known);
}

Device find_device(std::string_view name, std::string_view origin) {
  const std::string request = concat(origin, " ", Quoted{name});
  const std::size_t colon = name.find(':');
  const Backend& backend = find_backend(name.substr(0, colon), request);
  const auto index = colon == std::string_view::npos ? 0 : parse_number(name.substr(colon + 1));
  if (!index) fail(request, ": what follows the colon must be a device's index, such as 0");
  const BackendInfo& info = open(backend);
  if (info.devices.empty()) fail(request, " is not available: ", info.problem);
  if (*index >= info.devices.size()) {
    fail(request, " is not available: the last ", info.name, " device has index ", info.devices.size() - 1);
  }
  return info.devices[*index];
}

Device default_device() {
  if (const std::string_view name = setting("KILN_DEVICE"); !name.empty()) {
    return find_device(name, "KILN_DEVICE: device");
  }
  for (const Backend& backend : backend_table()) {
    if (backend.target == Target::cpu) break;
    const std::vector<Device> found = built_devices(backend);
    if (const auto gpu = std::ranges::find_if(found, &Device::is_gpu); gpu != found.end()) return *gpu;
  }
  return device("cpu");
}

std::string device_name(const Backend& backend, int index) {
  const bool on_host = backend.target == Target::cpu || backend.target == Target::check;
  return on_host && index == 0 ? std::string(backend.name) : concat(backend.name, ":", index);
}

}  // namespace

DeviceState::DeviceState(const Backend& backend, int index, std::unique_ptr<DeviceDriver> driver)
    : backend(backend),
      index(index),
      name(device_name(backend, index)),
      driver(std::move(driver)),
      allocator(*this),
      next(first_device.get()) {
  while (!first_device.replace(next, this)) {
  }
}

void DeviceState::refuse_parents_driver() const {
  fail(name,
       " cannot be used in this process, which was forked after its driver had started; fork before the ",
       "first use of Kiln, or use the device \"cpu\"");
}

runtime::DriverCall::DriverCall(const DeviceState& device) { device.require_own(); }

DeviceState* DeviceState::first() { return first_device.get(); }

const Queue& DeviceState::default_queue() {
  if (const Queue* queue = default_queue_.get()) return *queue;
  const std::scoped_lock lock(default_queue_mutex_);
  if (default_queue_.get() == nullptr) {
    default_queue_.set(new Queue(detail::Handle(new detail::QueueState(*this, Priority::normal))));
  }
  return *default_queue_.get();
}

const std::string& Device::name() const noexcept { return state_->name; }
std::string_view Device::backend() const noexcept { return state_->backend.name; }
int Device::index() const noexcept { return state_->index; }
const std::string& Device::description() const noexcept { return state_->traits().description; }
bool Device::is_gpu() const noexcept { return state_->traits().is_gpu; }
const Capabilities& Device::capabilities() const noexcept { return state_->traits().capabilities; }
const Limits& Device::limits() const noexcept { return state_->traits().limits; }
const Queue& Device::default_queue() const { return state_->default_queue(); }

std::vector<Device> devices() {
  std::vector<Device> all;
  for (const Backend& backend : backend_table()) {
    for (const Device device : built_devices(backend)) {
      all.insert(device.is_gpu() ? std::ranges::partition_point(all, &Device::is_gpu) : all.end(), device);
    }
  }
  return all;
}

std::vector<BackendInfo> backends() {
  std::vector<BackendInfo> all;
  for (const Backend& backend : backend_table()) all.push_back(open(backend));
  return all;
}

Device device(std::string_view name) { return find_device(name, "device"); }

Device current_device() {
  if (thread_device != nullptr) return Device(*thread_device);
  if (process_device.get() == nullptr) {
    DeviceState* unset = nullptr;
    process_device.replace(unset, &default_device().state());
  }
  return Device(*process_device.get());
}

void set_device(Device device) {
  thread_device = &device.state();
  if (std::this_thread::get_id() == main_thread) process_device.set(thread_device);
}

void set_device(std::string_view name) { set_device(device(name)); }

DeviceScope::DeviceScope(Device device) noexcept : previous_(std::exchange(thread_device, &device.state())) {}
DeviceScope::~DeviceScope() { thread_device = previous_; }

Target detail::target_of(Device device) noexcept { return device.state().backend.target; }

std::uint32_t runtime::built_targets() { return program_targets; }

bool detail::register_targets(std::uint32_t targets, const HeaderStamp& headers) noexcept {
  require_same_headers(headers);
  program_targets |= targets;
  return true;
}

bool detail::register_chips(Target target, const char* chips) noexcept {
  auto& known = immortal<ProgramChips>();
  const std::scoped_lock lock(known.mutex);
  for (std::string_view rest = chips; !rest.empty();) {
    const std::string_view chip = rest.substr(0, rest.find(','));
    known.by_target[target].emplace(chip);
    rest.remove_prefix(std::min(chip.size() + 1, rest.size()));
  }
  return true;
}

}  // namespace kiln
