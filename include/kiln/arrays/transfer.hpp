// Copies between the host and devices. Host memory is contiguous and row-major; an array may be strided.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include "kiln/arrays/assign.hpp"
#include "kiln/arrays/creation.hpp"
#include "kiln/loops/accumulator.hpp"

namespace kiln {
namespace detail {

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

#pragma GCC visibility pop

inline namespace KILN_DETAIL_MODE {

template <class T>
Transfer transfer_of(const char* operation, const Queue* queue,
                     Completion completion = Completion::finished) {
  return {operation, queue, repacking_kernel<T>(), completion};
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

template <class T>
Array<T> to_device(const Queue& queue, std::initializer_list<T> elements) {
  return kiln::to_device(queue, std::span(elements));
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
template <detail::HostMemory H, detail::ShapeLike S>
auto to_device(const Queue& queue, const H& host, const S& shape) {
  return kiln::to_device(queue, host).reshape(shape);
}
template <detail::HostMemory H, int Rank>
auto to_device(const Queue& queue, const H& host, const detail::Extent (&shape)[Rank]) {
  return kiln::to_device(queue, host).reshape(shape);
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

/// The same for the elements of an expression.
template <class F, class... Parts>
auto to_host(const Queue& queue, const Expression<F, Parts...>& expression) {
  return kiln::to_host(queue, kiln::copy(queue, expression));
}
template <class F, class... Parts>
auto to_host(const Expression<F, Parts...>& expression) {
  return kiln::to_host(kiln::copy(expression));
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
