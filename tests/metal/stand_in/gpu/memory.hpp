// The simulated GPU's memory. Its addresses are nothing like the host's, and the host faults on them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

namespace stand_in {

/// Ends a command buffer with one of Metal's `MTLCommandBufferError` codes.
struct Fault {
  enum Code : std::int64_t {
    internal = 1,
    timeout = 2,
    page_fault = 3,
    access_revoked = 4,
    invalid_resource = 9
  };

  Code code;
  std::string text;
};

/// The memory of one buffer. No address is used twice, and `host` is null once they have run out.
class Storage {
 public:
  static constexpr int offset_bits = 34;

  /// Zeroed memory of its own, or else that at `borrowed`.
  explicit Storage(std::size_t bytes, void* borrowed = nullptr);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  /// Like real ones, addresses have a top byte of zero. The first numbers are for a kernel's inline bytes.
  static constexpr std::uint64_t address_of(std::uint64_t number) {
    return std::uint64_t{1} << 55 | number << offset_bits;
  }

  /// The address of the storage that `address` is in, if any is.
  static constexpr std::uint64_t base_of(std::uint64_t address) {
    return address >> offset_bits << offset_bits;
  }

  const std::size_t bytes;
  const std::uint64_t address;
  std::byte* const host;

 private:
  bool owned_;
};

/// `MTLResourceUsage`.
enum Usage : std::uint64_t { usage_read = 1, usage_write = 2 };

/// Leave for kernels to use a storage, from the dispatch of that number in an encoder on.
struct Grant {
  std::weak_ptr<Storage> storage;
  std::uint64_t usage = 0;
  std::size_t first_dispatch = 0;
};

/// By device address.
using Grants = std::unordered_map<std::uint64_t, Grant>;

}  // namespace stand_in
