// The named values of a file that holds several, with their types and ranks erased.
#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "kiln/io/detail/stored.hpp"
#include "kiln/patterns/split/array.hpp"

namespace kiln::detail {

template <class T>
concept StoredNumber = stored_type_of<T>().kind != StoredType::Kind::opaque;

/// A number, an array or a split array. The members for the other two are empty.
struct FileEntry {
  std::string name;
  StoredType type;

  /// The bytes of a number, and where to put it when it is loaded.
  std::string number{};
  void* variable = nullptr;

  /// `array` refers to the `Array` that `owner` keeps. `queue` is null for the default one.
  std::shared_ptr<const void> owner{};
  Operand array{};
  const Queue* queue = nullptr;

  /// `packer` exchanges the ghost cells after loading.
  std::shared_ptr<SplitStorage> cells{};
  Packer packer = nullptr;

  /// For arrays of either kind.
  KernelDescriptor* repacking = nullptr;
};

template <class T>
FileEntry number_entry(std::string name, T number) {
  return {.name = std::move(name),
          .type = stored_type_of<T>(),
          .number = {reinterpret_cast<const char*>(&number), sizeof(T)}};
}

inline namespace KILN_DETAIL_MODE {

template <ArrayLike E>
FileEntry array_entry(std::string name, const Queue* queue, const E& source) {
  using T = typename E::value_type;
  const auto array = std::make_shared<Array<T, E::rank>>(detail::array_to_save("save_hdf5", queue, source));
  return {.name = std::move(name),
          .type = stored_type_of<T>(),
          .owner = array,
          .array = *array,
          .queue = queue,
          .repacking = &repacking_kernel<T>()};
}

template <class T, int Rank>
FileEntry split_entry(std::string name, const SplitArray<T, Rank>& array) {
  return {.name = std::move(name),
          .type = stored_type_of<T>(),
          .cells = array.storage(),
          .repacking = &repacking_kernel<T>()};
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
