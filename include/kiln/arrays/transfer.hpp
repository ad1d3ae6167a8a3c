// Copies between the host and devices. Host memory is contiguous and row-major; an array may be strided.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include "kiln/arrays/creation.hpp"
#include "kiln/arrays/detail/transfer.hpp"
#include "kiln/loops/accumulator.hpp"

namespace kiln {

/// An `Array`, or a container or a span whose elements lie next to each other.
template <class M>
concept ArrayOrContainer = detail::is_array<std::remove_cvref_t<M>> || detail::HostMemory<M>;

inline namespace KILN_DETAIL_MODE {

/// Copies from host memory to an array, from an array to host memory, or between arrays of any two devices.
/// Host memory may be used as soon as it returns. The element types are the same.
template <ArrayOrContainer To, ArrayOrContainer From>
void transfer(To&& to, const From& from) {
  detail::move_elements(detail::transfer_of<From>("transfer", nullptr), to, from);
}
template <ArrayOrContainer To, ArrayOrContainer From>
void transfer(const Queue& queue, To&& to, const From& from) {
  detail::move_elements(detail::transfer_of<From>("transfer", &queue), to, from);
}

/// The same from an expression, which is computed first.
template <ArrayOrContainer To, class F, class... Parts>
void transfer(const Queue& queue, To&& to, const Expression<F, Parts...>& from) {
  kiln::transfer(queue, to,
                 kiln::copy(queue.device() == from.device() ? queue : from.device().default_queue(), from));
}
template <ArrayOrContainer To, class F, class... Parts>
void transfer(To&& to, const Expression<F, Parts...>& from) {
  kiln::transfer(to, kiln::copy(from));
}

/// Like `transfer`, but it may return first: leave the host memory alone until the next wait on the queue.
template <ArrayOrContainer To, ArrayOrContainer From>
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

/// The same for the packed bits of a `std::vector<bool>`.
template <class A>
Array<bool> to_device(const Queue& queue, const std::vector<bool, A>& host) {
  // Through this dependent type, only the programs that call this compile it.
  using Byte = std::conditional_t<sizeof(A) != 0, unsigned char, A>;
  const Array<Byte> bytes = kiln::to_device(queue, std::vector<Byte>(host.begin(), host.end()));
  return {bytes.buffer(), {static_cast<bool*>(bytes.buffer().data()), bytes.shape()}};
}

/// The same for a braced list.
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
  requires ArrayOrContainer<const Source> || std::is_same_v<Source, std::vector<bool>>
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
  const auto count = static_cast<std::size_t>(array.size());
  std::vector<Stored> host;
  host.reserve(count);
  detail::prepare_host_memory(host.data(), count * sizeof(Stored));
  if constexpr (std::is_copy_assignable_v<Stored>) {
    host.assign(count, detail::zero<Stored>());
  } else {
    while (host.size() < count) host.push_back(detail::zero<Stored>());
  }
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
