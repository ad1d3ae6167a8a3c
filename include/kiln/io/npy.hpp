// NumPy's .npy files, each of which holds one array.
#pragma once

#include <filesystem>

#include "kiln/io/array_info.hpp"
#include "kiln/io/detail/stored.hpp"

namespace kiln {
namespace detail {

#pragma GCC visibility push(default)

Buffer read_npy(const std::filesystem::path& path, const LoadRequest& request);
void write_npy(const std::filesystem::path& path, const Transfer& transfer, const Operand& array,
               StoredType type);

#pragma GCC visibility pop

inline namespace KILN_DETAIL_MODE {

template <ArrayLike E>
void save_as_npy(const Queue* queue, const std::filesystem::path& path, const E& source) {
  using T = typename E::value_type;
  constexpr StoredType type = stored_type_of<T>();
  Require<type.kind != StoredType::Kind::bfloat, "kiln: NumPy has no bfloat16. Save kiln::astype<float>(a)">
      shared;
  Require<type.kind != StoredType::Kind::opaque,
          "kiln: a .npy file holds numbers. Save each member by itself, or use save_hdf5">
      numbers;
  write_npy(path, transfer_of<T>("save_npy", queue), detail::array_to_save("save_npy", queue, source), type);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

/// The element type and the shape of the array in a .npy file. It reads the header alone.
[[nodiscard, gnu::visibility("default")]] ArrayInfo npy_info(const std::filesystem::path& path);

inline namespace KILN_DETAIL_MODE {

/// The array in a .npy file, as a new row-major array on the device, or on that of the queue. Numbers of
/// another type are converted if no value changes. Any other file is an error that names it and the cause.
template <class T, int Rank = 1>
[[nodiscard]] Array<T, Rank> load_npy(const Queue& queue, const std::filesystem::path& path) {
  detail::Require<detail::stored_type_of<T>().kind != detail::StoredType::Kind::opaque,
                  "kiln: load_npy gives numbers: bool, integers, floating-point or complex ones">
      numbers;
  return detail::load_with<T, Rank>("load_npy", queue,
                                    [&](const auto& request) { return detail::read_npy(path, request); });
}
template <class T, int Rank = 1>
[[nodiscard]] Array<T, Rank> load_npy(const std::filesystem::path& path, Device device = current_device()) {
  return kiln::load_npy<T, Rank>(device.default_queue(), path);
}

/// Waits for an array or an expression, and writes it to a .npy file of exactly that name. If this fails or
/// the program is killed, an earlier file stays as it was.
template <ArrayLike E>
void save_npy(const std::filesystem::path& path, const E& array) {
  detail::save_as_npy(nullptr, path, array);
}
template <ArrayLike E>
void save_npy(const Queue& queue, const std::filesystem::path& path, const E& array) {
  detail::save_as_npy(&queue, path, array);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
