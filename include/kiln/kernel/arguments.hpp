// How a launch's arguments become plain data on the host, and arrive in the kernel.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/kernel/local.hpp"
#include "kiln/kernel/plain_data.hpp"
#include "kiln/kernel/view.hpp"
#include "kiln/runtime/footprint.hpp"
#include "kiln/runtime/launch.hpp"
#include "kiln/runtime/queue.hpp"

namespace kiln {

class Adapter;

namespace detail {

class Submission;

template <class T>
concept HasAdaptHook = requires(const T& value, Adapter& adapt) { kiln_adapt(value, adapt); };

template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };

}  // namespace detail

/// Turns an argument into the form that a kernel gets: arrays become views, also inside tuples, pairs and
/// `std::array`s. Other values arrive as they are. To change that for a type of your own, define
/// `kiln_adapt(const Type&, kiln::Adapter& adapt)` beside it, and return plain data built from
/// `adapt(member)`.
class Adapter {
 public:
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;

  /// The form in which a kernel gets `value`.
  template <class T>
  auto operator()(const T& value) {
    if constexpr (detail::HasAdaptHook<T>) {
      auto adapted = kiln_adapt(value, *this);
      static_assert(PlainData<decltype(adapted)>, "kiln: kiln_adapt returns plain data: use adapt(member)");
      return adapted;
    } else if constexpr (detail::TupleLike<T> && !PlainData<T>) {
      return adapt_elements(value, std::make_index_sequence<std::tuple_size<T>::value>{});
    } else {
      static_assert(
          !requires { typename T::allocator_type; },
          "kiln: a container is not an argument. Move it with kiln::to_device, or give it a "
          "kiln::Allocator and capture it by reference");
      return value;
    }
  }

 private:
  friend class detail::Submission;
  Adapter() = default;

  template <template <class...> class Tuple, class... T, std::size_t... k>
  auto adapt_elements(const Tuple<T...>& tuple, std::index_sequence<k...>) {
    using std::get;
    return Tuple<decltype((*this)(get<k>(tuple)))...>{(*this)(get<k>(tuple))...};
  }

  template <class T, std::size_t... k>
  auto adapt_elements(const std::array<T, sizeof...(k)>& array, std::index_sequence<k...>) {
    return std::array<decltype((*this)(array[0])), sizeof...(k)>{(*this)(array[k])...};
  }
};

namespace detail {

/// One operation on its way to a queue: what its arguments have said about its device, its local memory and
/// the elements that it uses.
class [[gnu::visibility("default")]] Submission : public Adapter {
 public:
  /// With a null `queue`, the operation goes to the default queue of its arrays' device.
  Submission(const char* operation, const Queue* queue) : operation_(operation), queue_(queue) {}

  static Submission& of(Adapter& adapter) { return static_cast<Submission&>(adapter); }

  /// Notes that an array is on `device`, and throws if the queue or an earlier array is not.
  void use(Device device);
  /// If nothing has named a device yet, takes that of the arrays which a kernel captures. Finding those takes
  /// a closure, from `make_closure()`, so it is done only if they could be on another than the current one.
  template <class Make>
  void use_captures(const KernelDescriptor& kernel, const Make& make_closure) {
    if (queue_ != nullptr || device_ != nullptr || kernel.compiled == nullptr ||
        !has_arrays_on_other_devices())
      return;
    const auto& closure = make_closure();
    use(device_of_captures(kernel, &closure));
  }
  /// The offset of a new region of launch-sized local memory.
  std::size_t reserve_local(std::span<const Index> shape, std::size_t element_bytes, std::size_t alignment);

  const char* operation() const { return operation_; }
  const Queue& queue() const;
  std::size_t local_bytes() const { return local_bytes_; }
  Footprint& footprint() { return footprint_; }
  const Footprint& footprint() const { return footprint_; }

 private:
  const char* operation_;
  const Queue* queue_;
  DeviceState* device_ = nullptr;
  std::size_t local_bytes_ = 0;
  Footprint footprint_;
};

/// A region of launch-sized local memory.
template <class T, int Rank>
struct LocalRegion {
  static_assert(PlainData<T> && alignof(T) <= dynamic_local_alignment,
                "kiln: launch-sized local memory holds plain data that is aligned to at most 64 bytes");

  Shape<Rank> shape;
  std::size_t offset = 0;

  View<T, Rank> view() const {
    return {static_cast<T*>(static_cast<void*>(static_cast<char*>(kiln_dynamic_local()) + offset)), shape};
  }

  friend LocalRegion kiln_adapt(const LocalRegion& region, Adapter& adapt) {
    return {region.shape, Submission::of(adapt).reserve_local(region.shape, sizeof(T), alignof(T))};
  }
};

template <class T, int Rank>
struct StagedRegion {
  View<const T, Rank> source;
  LocalRegion<T, Rank> region;
};

template <class Source>
struct Staged {
  Source source;

  friend auto kiln_adapt(const Staged& staged, Adapter& adapt) {
    using T = typename Source::value_type;
    const View<const T, Source::rank> view = adapt(staged.source);
    return StagedRegion<T, Source::rank>{view, adapt(LocalRegion<T, Source::rank>{view.shape()})};
  }
};

// What the body gets for an adapted argument. Every item of the group makes these calls.

template <class T>
const T& arrive(const T& argument, LocalId /*id*/) {
  return argument;
}
template <class T, int Rank>
View<T, Rank> arrive(const LocalRegion<T, Rank>& region, LocalId /*id*/) {
  return region.view();
}
template <class T, int Rank>
View<const T, Rank> arrive(const StagedRegion<T, Rank>& staged, LocalId id) {
  const View<T, Rank> copy = staged.region.view();
  detail::copy_as_group(id, copy, staged.source);
  kiln_barrier();
  return copy;
}

template <class A>
using Adapted = decltype(std::declval<Adapter&>()(std::declval<const A&>()));

/// The type with which a host argument of type `A` is passed to the body.
template <class A>
using Arrived = const std::remove_cvref_t<decltype(detail::arrive(std::declval<Adapted<A>>(), LocalId{}))>&;

template <std::size_t k, class T>
struct Stored {
  T value;
};

template <class Sequence, class... T>
struct Pack;

template <std::size_t... k, class... T>
struct Pack<std::index_sequence<k...>, T...> : Stored<k, T>... {
  template <class F>
  decltype(auto) deliver([[maybe_unused]] LocalId id, const F& f) const {
    return f(detail::arrive(static_cast<const Stored<k, T>&>(*this).value, id)...);
  }
};

/// The adapted forms of host arguments of types `A`. Lighter to compile than a tuple.
template <class... A>
using Arguments = Pack<std::index_sequence_for<A...>, Adapted<A>...>;

template <class... A>
Arguments<A...> adapt_all([[maybe_unused]] Adapter& adapt, const A&... arguments) {
  return {{adapt(arguments)}...};
}

/// Says what is wrong with a kernel, a loop body or an operator that cannot go to a device.
template <class F>
constexpr bool check_callable() {
  constexpr bool is_function = std::is_function_v<std::remove_pointer_t<F>>;
  static_assert(is_function || std::is_copy_constructible_v<F>,
                "kiln: a kernel is copied, so capture by reference what cannot be");
  static_assert(!is_function,
                "kiln: a function pointer is a host address. Write kiln::function<f>, or a lambda");
  return !is_function && std::is_copy_constructible_v<F>;
}

/// The "file:line" or the name of the type in a function's signature, for a build without the plugin.
[[gnu::visibility("default")]] const char* label_from_signature(const char* signature);

inline namespace KILN_DETAIL_MODE {

/// `label` if there is one, and otherwise null where the plugin has recorded the body's place.
template <class F>
const char* label_or_default(const char* label) {
  if constexpr (has_plugin) {
    return label;
  } else {
    static const char* const fallback = label_from_signature(__PRETTY_FUNCTION__);
    return label != nullptr ? label : fallback;
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

/// An argument that arrives as a `View<T, Rank>` of uninitialised local memory, whose size the launch sets.
template <class T, detail::ShapeLike S>
detail::LocalRegion<T, detail::rank_of<S>> local_memory(const S& shape) {
  return {detail::as_shape(shape)};
}
template <class T, int Rank>
detail::LocalRegion<T, Rank> local_memory(const detail::Extent (&shape)[Rank]) {
  return {detail::as_shape(shape)};
}

/// An argument that arrives as a `View<const T, Rank>` of each group's own copy, in local memory, of an
/// array or a view.
template <class Source>
detail::Staged<Source> staged(const Source& source) {
  return {source};
}

}  // namespace kiln
