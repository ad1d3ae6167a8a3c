// Runs one dispatch.
#pragma once

#include <array>
#include <vector>

#include "gpu/interface.hpp"
#include "gpu/memory.hpp"

namespace stand_in {

struct Size {
  std::uint64_t x, y, z;

  std::uint64_t volume() const { return x * y * z; }
};

/// What fills a buffer slot: a place in a storage, or bytes given inline.
struct Binding {
  std::shared_ptr<Storage> storage;
  std::size_t offset = 0;
  std::vector<std::byte> bytes;

  explicit operator bool() const { return storage || !bytes.empty(); }
};

struct Dispatch {
  const Kernel* kernel;
  Size groups;
  Size threads;
  /// For each of the kernel's parameters: its buffer, or its length of local memory.
  std::vector<Binding> bindings;
  std::vector<std::size_t> local_lengths;
  /// Its place in its encoder.
  std::size_t number;
};

/// Groups run one at a time, the last first, so none can wait for an earlier one. Throws a `Fault`.
void run(const Dispatch& dispatch, std::span<const Grants* const> grants);

}  // namespace stand_in
