#include "runtime/backends/check/regions.hpp"

#include <dlfcn.h>

namespace kiln::runtime {
namespace {

using Kind = Region::Kind;

std::uintptr_t number_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

/// AddressSanitizer moves variables off the stack, and itself reports an address that is nobody's.
const bool has_address_sanitizer = dlsym(RTLD_DEFAULT, "__asan_init") != nullptr;

}  // namespace

Region Regions::find(Group& group, std::uintptr_t address, std::uintptr_t base, std::size_t bytes) {
  const Launch& launch = group.launch();
  const std::uintptr_t frame = number_of(__builtin_frame_address(0));
  for (const Region own : {Region{Kind::unshared, frame, number_of(group.item().stack) - frame},
                           {Kind::unshared, number_of(launch.arguments), launch.descriptor->argument_bytes},
                           {Kind::unshared, launch.state.status, sizeof(Status)}}) {
    if (own.holds(address, bytes) && own.holds(base, 0)) return own;
  }
  const Region origin = find_shared(group, base);
  if (origin.holds(address, bytes) || origin.kind == Kind::array || origin.kind == Kind::local) return origin;
  for (const std::uintptr_t end : {address, address + bytes}) {
    const Region target = find_shared(group, end);
    if (target.holds(address, bytes) && (origin.kind != Kind::wrapped || target.kind == Kind::wrapped)) {
      return target;
    }
  }
  if (origin.kind != Kind::none) return origin;
  const Region nearest = find_shared(group, address);
  return nearest.kind != Kind::none ? nearest : find_constant(address);
}

Region Regions::find_shared(Group& group, std::uintptr_t address) {
  for (std::size_t k = 0; k < std::min(next_, recent_.size()); ++k) {
    if (recent_[k].holds(address, 0)) return recent_[k];
  }
  if (const auto local = group.arena().find(address); !local.empty()) {
    return remember({Kind::local, number_of(local.data()), local.size()});
  }
  auto lock = allocator_.lock();
  const auto [allocation, freed] = allocator_.find(lock, address);
  if (allocation == nullptr) return {freed ? Kind::freed : Kind::none};
  const Region region{allocation->foreign ? Kind::wrapped : Kind::array, number_of(allocation->data),
                      std::max(allocation->bytes, allocation->earlier_bytes)};
  lock.unlock();
  operation_.use(reinterpret_cast<const void*>(region.start));
  return remember(region);
}

Region Regions::find_constant(std::uintptr_t address) {
  constexpr std::uintptr_t page_bytes = 4096;
  const Region anywhere{Kind::unshared, 0, SIZE_MAX};
  if (address < page_bytes) return {};
  if (has_address_sanitizer || address / page_bytes == constant_page_) return anywhere;
  Dl_info program;
  if (dladdr(reinterpret_cast<const void*>(address), &program) == 0) return {};
  constant_page_ = address / page_bytes;
  return anywhere;
}

}  // namespace kiln::runtime
