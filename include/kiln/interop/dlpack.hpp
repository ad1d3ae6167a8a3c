// Sharing arrays with other libraries through DLPack, without copies. It needs dlpack/dlpack.h, 0.6 or later.
#pragma once

#include <dlpack/dlpack.h>

#include <complex>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>

#include "kiln/arrays/creation.hpp"
#include "kiln/kernel/half.hpp"

namespace kiln {
namespace detail {

/// `kDLBool`, which headers before 0.8 lack.
inline constexpr std::uint8_t dlpack_bool = 6;

template <class T>
constexpr DLDataType dlpack_type() {
  constexpr bool is_complex = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;
  static_assert(is_complex || is_float16<T> || (std::is_arithmetic_v<T> && sizeof(T) <= 8),
                "kiln: DLPack has no such element type");
  std::uint8_t code = is_complex ? kDLComplex : kDLFloat;
  if (std::integral<T>) code = std::is_signed_v<T> ? kDLInt : kDLUInt;
  if (std::same_as<T, bfloat16>) code = kDLBfloat;
  if (std::same_as<T, bool>) code = dlpack_bool;
  return {code, 8 * sizeof(T), 1};
}

inline std::string describe_dlpack(DLDataType type) {
  constexpr const char* names[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  const std::string kind =
      type.code <= dlpack_bool ? names[type.code] : "code " + std::to_string(type.code) + " of width ";
  return kind + std::to_string(type.bits) + (type.lanes == 1 ? "" : " x " + std::to_string(type.lanes));
}

[[noreturn]] inline void refuse_tensor(const std::string& cause) { throw Error("from_dlpack: " + cause); }

inline bool is_host_device(Device device) {
  return target_of(device) == Target::cpu || target_of(device) == Target::check;
}

/// `wanted` is null if any device will do.
inline Device device_of(DLDevice place, const Queue* wanted) {
  const auto find = [&](const char* backend) {
    try {
      return kiln::device(backend + std::to_string(place.device_id));
    } catch (const Error& error) {
      refuse_tensor(std::string("the tensor's device is missing: ") + error.what());
    }
  };
  const int type = place.device_type;
  const bool on_host = type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost;
  if (!on_host && type != kDLCUDA && type != kDLCUDAManaged && type != kDLROCM) {
    refuse_tensor("the tensor has device type " + std::to_string(type) +
                  ", but only host, CUDA and ROCm memory can be shared");
  }
  const Device own = on_host ? kiln::device("cpu") : find(type == kDLROCM ? "hip:" : "cuda:");
  if (wanted == nullptr) return own;
  if (own != wanted->device() && !(on_host && is_host_device(wanted->device()))) {
    refuse_tensor("the tensor is on " + own.name() + " but the queue is of " + wanted->device().name());
  }
  return wanted->device();
}

template <class T, int Rank>
Array<T, Rank> import_tensor(const DLTensor& tensor, const Queue* queue, ForeignOwner owner) {
  constexpr DLDataType type = dlpack_type<T>();
  if (tensor.dtype.code != type.code || tensor.dtype.bits != type.bits || tensor.dtype.lanes != 1) {
    refuse_tensor("the tensor holds " + describe_dlpack(tensor.dtype) + ", not " + describe_dlpack(type));
  }
  if (tensor.ndim != Rank)
    refuse_tensor("the tensor has rank " + std::to_string(tensor.ndim) + ", not " + std::to_string(Rank));
  if (Rank > 0 && tensor.shape == nullptr) refuse_tensor("the tensor has no shape");
  const Device device = device_of(tensor.device, queue);

  Shape<Rank> shape;
  for (int axis = 0; axis < Rank; ++axis) shape[axis] = tensor.shape[axis];
  Shape<Rank> strides = row_major_strides(shape);
  for (int axis = 0; tensor.strides != nullptr && axis < Rank; ++axis) strides[axis] = tensor.strides[axis];
  void* const first = tensor.data == nullptr ? nullptr : static_cast<char*>(tensor.data) + tensor.byte_offset;
  if (reinterpret_cast<std::uintptr_t>(first) % alignof(T) != 0) {
    refuse_tensor("the first element is not aligned to " + std::to_string(alignof(T)) + " bytes");
  }
  return detail::wrap_view(View<T, Rank>(static_cast<T*>(first), shape, strides), device, owner);
}

/// `DLManagedTensor`, or the `DLManagedTensorVersioned` of DLPack 1.
template <class M>
concept ManagedTensor = requires(M* managed) {
  { managed->dl_tensor } -> std::convertible_to<DLTensor>;
  managed->deleter(managed);
};

template <class T, int Rank, ManagedTensor Managed>
Array<T, Rank> import_managed(Managed* managed, const Queue* queue) {
  if (managed == nullptr) refuse_tensor("the pointer is null");
#ifdef DLPACK_MAJOR_VERSION
  if constexpr (std::same_as<Managed, DLManagedTensorVersioned>) {
    if (managed->version.major != DLPACK_MAJOR_VERSION) {
      refuse_tensor("the tensor is of DLPack " + std::to_string(managed->version.major) + ", not " +
                    std::to_string(DLPACK_MAJOR_VERSION));
    }
    if ((managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0)
      refuse_tensor("the tensor is read-only, and an Array is not");
  }
#endif
  const auto release = [](void* context) {
    auto* const owned = static_cast<Managed*>(context);
    if (owned->deleter != nullptr) owned->deleter(owned);
  };
  return detail::import_tensor<T, Rank>(managed->dl_tensor, queue, {release, managed});
}

template <class Managed, class T, int Rank>
struct ExportedTensor {
  Array<T, Rank> array;
  Shape<Rank> shape, strides;
  std::optional<Queue> consumer;
  /// `check` lets the host touch device memory only while that is wrapped.
  Buffer loan{};
  Managed managed{};

  static void release(Managed* managed) noexcept {
    auto* const self = static_cast<ExportedTensor*>(managed->manager_ctx);
    try {
      // The consumer may still have work queued on this memory, which Kiln is about to reuse.
      if (self->consumer) self->array.device().default_queue().wait(self->consumer->record());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a lost device reuses nothing
    }
    delete self;
  }
};

}  // namespace detail

/// Where DLPack says that a device's memory is. Throws unless it is of the host, CUDA or HIP.
inline DLDevice dlpack_device(Device device) {
  if (detail::is_host_device(device)) return {kDLCPU, 0};
  if (device.backend() == "cuda") return {kDLCUDA, device.index()};
  if (device.backend() == "hip") return {kDLROCM, device.index()};
  throw Error("to_dlpack: the memory of " + device.name() + " cannot be shared; copy the array to cpu first");
}

/// An array over a tensor's elements, on the tensor's device. It owns the tensor, and calls its deleter after
/// the last copy and all work on it have gone. If this throws, the caller still owns it.
template <class T, int Rank = 1, detail::ManagedTensor Managed>
[[nodiscard]] Array<T, Rank> from_dlpack(Managed* managed) {
  return detail::import_managed<T, Rank>(managed, nullptr);
}

/// The same, but it throws unless the tensor is on the queue's device.
template <class T, int Rank = 1, detail::ManagedTensor Managed>
[[nodiscard]] Array<T, Rank> from_dlpack(const Queue& queue, Managed* managed) {
  return detail::import_managed<T, Rank>(managed, &queue);
}

/// Borrows the elements of a tensor, as `wrap` does.
template <class T, int Rank = 1>
[[nodiscard]] Array<T, Rank> from_dlpack(const DLTensor& tensor) {
  return detail::import_tensor<T, Rank>(tensor, nullptr, {});
}

/// A tensor that keeps the elements alive until its deleter is called. `consumer` is the queue on which it
/// will be used: that waits for the work on the array now, and the default queue waits for it in the deleter.
/// Without one, this waits for the device, and the consumer's work must be finished before it calls the
/// deleter.
template <detail::ManagedTensor Managed = DLManagedTensor, class T, int Rank>
[[nodiscard]] Managed* to_dlpack(const Array<T, Rank>& array, const std::optional<Queue>& consumer = {}) {
  const DLDevice place = dlpack_device(array.device());
  detail::hand_over("to_dlpack", consumer.value_or(array.device().default_queue()), array.buffer(),
                    array.elements());
  if (consumer) {
    consumer->wait(array.device().default_queue().record());
  } else {
    synchronize(array.device());
  }
  using Exported = detail::ExportedTensor<Managed, T, Rank>;
  detail::Buffer loan;
  if (detail::target_of(array.device()) == detail::Target::check && !array.empty()) {
    loan = detail::Buffer::wrap(array.device(), const_cast<std::remove_const_t<T>*>(array.data()), sizeof(T));
  }
  auto* const exported = new Exported{array, array.shape(), array.strides(), consumer, std::move(loan)};
  Managed& managed = exported->managed;
  managed.dl_tensor = {array.empty() ? nullptr : array.data(),
                       place,
                       Rank,
                       detail::dlpack_type<T>(),
                       exported->shape.data(),
                       exported->strides.data(),
                       0};
  managed.manager_ctx = exported;
  managed.deleter = &Exported::release;
#ifdef DLPACK_MAJOR_VERSION
  if constexpr (std::same_as<Managed, DLManagedTensorVersioned>)
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
#endif
  return &managed;
}

}  // namespace kiln
