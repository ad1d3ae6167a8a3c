// Turns the compiler's inputs and results into bytes for the cache, and back.
#pragma once

#include <cstring>
#include <map>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "compiler/cache/cache.hpp"
#include "compiler/compiled_kernel.hpp"

namespace kiln::compiler {

// The members of each record. A structured binding stops compiling when a member is added, so none can be
// forgotten.

template <class T, class Record>
concept Is = std::is_same_v<std::remove_const_t<T>, Record>;

auto members(Is<Options> auto& options) {
  auto& [cuda_architectures, cuda_machine_code, cuda_assembler, hip_chips, hip_device_atomics, soft_double,
         host_ir, listings] = options;
  return std::tie(cuda_architectures, cuda_machine_code, cuda_assembler, hip_chips, hip_device_atomics,
                  soft_double, host_ir, listings);
}

auto members(Is<KernelFacts> auto& facts) {
  auto& [symbol, bytes, alignment, group_size, whole_groups, options, preferred] = facts;
  return std::tie(symbol, bytes, alignment, group_size, whole_groups, options, preferred);
}

/// All but the module: see `is_plain_data`.
auto members(Is<LoweredImage> auto& image) {
  auto& [architecture, code, host_module, refusal, listing, local_bytes, item_bytes] = image;
  return std::tie(architecture, code, refusal, listing, local_bytes, item_bytes);
}

auto members(Is<Image> auto& image) {
  auto& [target, dense, lowered] = image;
  return std::tie(target, dense, lowered);
}

auto members(Is<HostData> auto& data) {
  auto& [symbols, initializers, pieces, accesses, guards, block, finds_arrays] = data;
  return std::tie(symbols, initializers, pieces, accesses, guards, block, finds_arrays);
}

auto members(Is<Derivatives> auto& derivatives) {
  auto& [kernels, no_tangent, no_adjoint, no_aliased_adjoint, operands, monomials, conditions, families,
         facts] = derivatives;
  return std::tie(kernels, no_tangent, no_adjoint, no_aliased_adjoint, operands, monomials, conditions,
                  families, facts);
}

auto members(Is<CompiledKernel> auto& kernel) {
  auto& [hash, symbol, location, images, pointers, strides, texts, features, host_data, derivatives, listing,
         dense_listing, awaits_link] = kernel;
  return std::tie(hash, symbol, location, images, pointers, strides, texts, features, host_data, derivatives,
                  listing, dense_listing, awaits_link);
}

auto members(Is<DerivedKernel> auto& derived) {
  auto& [which, facts, compiled] = derived;
  return std::tie(which, facts, compiled);
}

/// Whether packing the image loses nothing.
inline bool is_plain_data(const LoweredImage& image) { return !image.host_module; }

/// A type that is the same as its bytes.
template <class T>
concept Raw = std::has_unique_object_representations_v<T>;

class Packer {
 public:
  template <class... T>
  void operator()(const T&... values) {
    (add(values), ...);
  }

  const std::string& bytes() const { return bytes_; }
  Digest digest() const { return digest_of_bytes(bytes_); }

 private:
  template <class T>
  void add(const T& value) {
    if constexpr (std::is_convertible_v<T, llvm::StringRef>) {
      const llvm::StringRef text = value;
      add(text.size());
      bytes_ += text;
    } else if constexpr (requires { members(value); }) {
      std::apply(*this, members(value));
    } else if constexpr (requires { value.first; }) {
      (*this)(value.first, value.second);
    } else if constexpr (requires { value.empty(); } && !std::is_aggregate_v<T>) {
      add(value.size());
      for (const auto& element : value) add(element);
    } else {
      static_assert(Raw<T> && !std::is_pointer_v<T>);
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }

  std::string bytes_;
};

/// Requires what a `Packer` made of the same types.
class Unpacker {
 public:
  explicit Unpacker(llvm::StringRef bytes) : bytes_(bytes) {}

  template <class... T>
  void operator()(T&... values) {
    (take(values), ...);
  }

 private:
  llvm::StringRef take_bytes(std::size_t count) {
    const llvm::StringRef taken = bytes_.take_front(count);
    bytes_ = bytes_.drop_front(taken.size());
    return taken;
  }

  std::size_t take_size() {
    std::size_t size = 0;
    take(size);
    return size;
  }

  void take(std::string& text) { text = take_bytes(take_size()); }

  template <class T>
  void take(std::vector<T>& elements) {
    elements.resize(take_size());
    for (T& element : elements) take(element);
  }

  template <class Key, class T>
  void take(std::map<Key, T>& entries) {
    for (std::size_t left = take_size(); left > 0; --left) {
      Key key{};
      take(key);
      take(entries[key]);
    }
  }

  template <class T>
  void take(T& value) {
    if constexpr (requires { members(value); }) {
      std::apply(*this, members(value));
    } else {
      const llvm::StringRef taken = take_bytes(sizeof value);
      std::memcpy(&value, taken.data(), taken.size());
    }
  }

  llvm::StringRef bytes_;
};

template <class... T>
std::string pack(const T&... values) {
  Packer packer;
  packer(values...);
  return packer.bytes();
}

template <class... T>
Digest digest_of(const T&... values) {
  return digest_of_bytes(pack(values...));
}

template <class T>
T unpack(llvm::StringRef bytes) {
  T value;
  Unpacker{bytes}(value);
  return value;
}

}  // namespace kiln::compiler
