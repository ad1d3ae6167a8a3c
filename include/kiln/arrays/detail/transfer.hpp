// Copies the elements of arrays to and from the host, for transfers and for printing.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <span>
#include <type_traits>

#include "kiln/arrays/copy.hpp"

namespace kiln::detail {

/// A container or a span whose elements lie next to each other.
template <class H>
concept HostMemory = requires(H& host) { std::span(host); };

template <HostMemory H>
using HostElement = typename decltype(std::span(std::declval<H&>()))::value_type;

/// One copy between an array and elsewhere.
struct Transfer {
  const char* operation;
  /// Null for the default queue of the array's device.
  const Queue* queue;
  KernelDescriptor& repacking;
  Completion completion = Completion::finished;
};

#pragma GCC visibility push(default)

// Each throws unless both sides have as many elements, or the same shape.
void upload(const Transfer& transfer, const Operand& to, const void* from, std::size_t count);
void download(const Transfer& transfer, void* to, std::size_t count, const Operand& from);
void copy_across(const Transfer& transfer, const Operand& to, const Operand& from);
/// Speeds up the first writes to a large, new allocation of the host's.
void prepare_host_memory(void* data, std::size_t bytes);

#pragma GCC visibility pop

/// Writes one element to a stream.
using ShowFunction = void (*)(std::ostream& stream, const void* element);

/// Fetches the elements that it shows, which for a large array are those near the ends of each axis.
[[gnu::visibility("default")]] void show_array(std::ostream& stream, const Transfer& transfer,
                                               const Operand& array, ShowFunction show);

template <class Stream, class T>
void show_element(Stream& stream, const void* element) {
  const T value = from_bytes<T>(element);
  if constexpr (std::is_same_v<T, bool>) {
    stream << (value ? "true" : "false");
  } else if constexpr (std::is_integral_v<T>) {
    stream << +value;
  } else {
    stream << value;
  }
}

inline namespace KILN_DETAIL_MODE {

template <class T>
Transfer transfer_of(const char* operation, const Queue* queue,
                     Completion completion = Completion::finished) {
  return {operation, queue, repacking_kernel<T>(), completion};
}

template <class T, int Rank, HostMemory H>
void move_elements(const Transfer& transfer, const Array<T, Rank>& to, const H& from) {
  Require<std::is_same_v<HostElement<H>, T>,
          "kiln: a transfer does not convert. Give both sides one element type">
      same_type;
  const std::span<const T> host(from);
  upload(transfer, to, host.data(), host.size());
}

template <class T, int Rank, HostMemory H>
void move_elements(const Transfer& transfer, H&& to, const Array<T, Rank>& from) {
  Require<std::is_same_v<HostElement<H>, T>,
          "kiln: a transfer does not convert. Give both sides one element type">
      same_type;
  const std::span<T> host(to);
  download(transfer, host.data(), host.size(), from);
}

template <class T, int Rank>
void move_elements(const Transfer& transfer, const Array<T, Rank>& to, const Array<T, Rank>& from) {
  copy_across(transfer, to, from);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
