// Copies between the host and devices. Host memory is contiguous and row-major; an array may be strided.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include "kiln/arrays/array.hpp"
#include "kiln/arrays/creation.hpp"
#include "kiln/kernel/divisor.hpp"
#include "kiln/patterns/accumulator.hpp"

namespace kiln {
namespace detail {

/// A container or a span whose elements lie next to each other.
template <class H>
concept HostMemory = requires(H& host) { std::span(host); };

template <HostMemory H>
using HostElement = typename decltype(std::span(std::declval<H&>()))::value_type;

/// An array with its element type erased.
struct RawArray {
  template <class T, int Rank>
  RawArray(const Array<T, Rank>& array)
      : buffer(array.buffer()),
        offset(array.byte_offset()),
        shape(array.shape()),
        strides(array.strides()),
        element_bytes(sizeof(T)),
        count(array.size()),
        contiguous(array.is_contiguous()) {}

  const Buffer& buffer;
  std::size_t offset;
  std::span<const Index> shape, strides;
  std::size_t element_bytes;
  Index count;
  bool contiguous;
};

/// Moves a strided array's elements to or from a dense copy. It knows neither their type nor their rank, so
/// a program compiles it once; the bus to the host is slower than it is.
struct Repacking {
  unsigned char* strided;
  unsigned char* dense;
  Index count;
  Index element_bytes;
  int rank;
  bool to_dense;
  Divisor extents[max_rank];
  Index byte_strides[max_rank];

  void operator()() const {
    const Index element = kiln_group_id(0) * kiln_local_size(0) + kiln_local_id(0);
    if (element >= count) return;
    Index rest = element;
    Index offset = 0;
    for_each_rolled(rank, [&](Index back) { offset += extents[back].take(rest) * byte_strides[back]; });
    unsigned char* const spread = strided + offset;
    unsigned char* const packed = dense + element * element_bytes;
    for_each_rolled(element_bytes,
                    [&](Index k) { (to_dense ? packed : spread)[k] = (to_dense ? spread : packed)[k]; });
  }
};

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
void upload(const Transfer& transfer, const RawArray& to, const void* from, std::size_t count);
void download(const Transfer& transfer, void* to, std::size_t count, const RawArray& from);
void copy_across(const Transfer& transfer, const RawArray& to, const RawArray& from);

#pragma GCC visibility pop

inline namespace KILN_DETAIL_MODE {

/// A template, so that only programs that transfer get the kernel.
template <class T>
Transfer transfer_of(const char* operation, const Queue* queue,
                     Completion completion = Completion::finished) {
  using Closure = std::conditional_t<sizeof(T) != 0, Repacking, T>;
  return {operation, queue, descriptor<Closure, KernelTraits{.whole_groups = true}>, completion};
}

template <class T, int Rank, HostMemory H>
void move_elements(const Transfer& transfer, const Array<T, Rank>& to, const H& from) {
  const std::span<const T> host(from);
  upload(transfer, to, host.data(), host.size());
}

template <class T, int Rank, HostMemory H>
void move_elements(const Transfer& transfer, H&& to, const Array<T, Rank>& from) {
  const std::span<T> host(to);
  download(transfer, host.data(), host.size(), from);
}

template <class T, int Rank>
void move_elements(const Transfer& transfer, const Array<T, Rank>& to, const Array<T, Rank>& from) {
  copy_across(transfer, to, from);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// Copies from host memory to an array, from an array to host memory, or between arrays of any two devices.
/// Host memory may be used as soon as it returns. The element types are the same.
template <class To, class From>
void transfer(To&& to, const From& from) {
  detail::move_elements(detail::transfer_of<From>("transfer", nullptr), to, from);
}
template <class To, class From>
void transfer(const Queue& queue, To&& to, const From& from) {
  detail::move_elements(detail::transfer_of<From>("transfer", &queue), to, from);
}

/// The same, but it may return first: leave the host memory alone until the next wait on the queue.
template <class To, class From>
void transfer_async(const Queue& queue, To&& to, const From& from) {
  detail::move_elements(detail::transfer_of<From>("transfer_async", &queue, detail::Completion::queued), to,
                        from);
}

/// A new array with the elements of a vector, a span or any other contiguous container.
template <detail::HostMemory H>
Array<detail::HostElement<H>> to_device(const Queue& queue, const H& host) {
  const std::span elements(host);
  auto array = kiln::empty<detail::HostElement<H>>(queue, elements.size());
  detail::copy_to_device(queue, array.buffer(), 0, elements.data(), elements.size_bytes());
  return array;
}

inline Array<bool> to_device(const Queue& queue, const std::vector<bool>& host) {
  const Array<unsigned char> bytes =
      kiln::to_device(queue, std::vector<unsigned char>(host.begin(), host.end()));
  return {bytes.buffer(), {static_cast<bool*>(bytes.buffer().data()), bytes.shape()}};
}

/// A new array on the queue's device, with the elements of an array of any device.
template <class T, int Rank>
Array<T, Rank> to_device(const Queue& queue, const Array<T, Rank>& array) {
  Array<T, Rank> result(array.shape(), queue.device());
  detail::copy_across(detail::transfer_of<T>("to_device", &queue), result, array);
  return result;
}

/// Any of those, on the current device.
template <class Source>
auto to_device(const Source& source) {
  return kiln::to_device(current_device().default_queue(), source);
}
template <class T>
Array<T> to_device(std::initializer_list<T> elements) {
  return kiln::to_device(std::span(elements));
}

/// The same, under a shape that has as many elements.
template <detail::HostMemory H, detail::ShapeLike S>
auto to_device(const H& host, const S& shape) {
  return kiln::to_device(host).reshape(shape);
}
template <detail::HostMemory H, int Rank>
auto to_device(const H& host, const detail::Extent (&shape)[Rank]) {
  return kiln::to_device(host).reshape(shape);
}

/// Waits for the queue, and returns the elements in row-major order.
template <class T, int Rank>
std::vector<T> to_host(const Queue& queue, const Array<T, Rank>& array) {
  using Stored = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;  // vector<bool> holds bits
  std::vector<Stored> host(static_cast<std::size_t>(array.size()), detail::zero<Stored>());
  detail::download(detail::transfer_of<T>("to_host", &queue), host.data(), host.size(), array);
  if constexpr (std::is_same_v<T, bool>) {
    return {host.begin(), host.end()};
  } else {
    return host;
  }
}

template <class T, int Rank>
std::vector<T> to_host(const Array<T, Rank>& array) {
  return kiln::to_host(array.device().default_queue(), array);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
