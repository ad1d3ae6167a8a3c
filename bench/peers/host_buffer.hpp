// Memory for the peers that run on the CPU.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

namespace bench {

/// Memory as Kiln allocates it: aligned, and in huge pages where the system has them.
template <class T>
class HostBuffer {
 public:
  explicit HostBuffer(std::size_t count) : count_(count) {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const std::size_t bytes = (count * sizeof(T) / huge_page + 1) * huge_page;
    data_.reset(static_cast<T*>(std::aligned_alloc(huge_page, bytes)));
    if (data_ == nullptr) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    madvise(data(), bytes, MADV_HUGEPAGE);
#endif
  }
  explicit HostBuffer(const std::vector<T>& values) : HostBuffer(values.size()) {
    std::ranges::copy(values, data());
  }

  T* data() const { return data_.get(); }
  std::size_t size() const { return count_; }
  std::vector<T> values() const { return {data(), data() + count_}; }

 private:
  std::unique_ptr<T, void (*)(void*)> data_{nullptr, std::free};
  std::size_t count_;
};

}  // namespace bench
