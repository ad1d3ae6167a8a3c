// The numbers in files: their names, their byte order, and conversions that change no value.
#pragma once

#include <cstddef>
#include <string>

#include "kiln/io/detail/stored.hpp"

// The headers of this folder export what the component hdf5, a library of its own, builds on.
#pragma GCC visibility push(default)

namespace kiln::io {

using detail::StoredType;

/// Whether this machine has a C++ type for such numbers.
bool is_number(StoredType type);
/// The type of each part of a complex number; any other type as it is.
StoredType part_of(StoredType type);

/// NumPy's name, such as "float32".
std::string name_of(StoredType type);
/// One number, in the fewest digits that tell it from all others.
std::string show_number(StoredType type, const void* number);

/// Reverses the bytes of each number, or of each part of a complex one.
void swap_bytes(StoredType type, std::byte* numbers, std::size_t count);
/// Makes each byte 0 or 1, which are all that a `bool` may hold.
void normalize_booleans(std::byte* booleans, std::size_t count);

/// Throws unless the types are the same, or `to` is of the same kind of number or a later one, in the order
/// booleans, integers, floating-point numbers, complex numbers.
void require_convertible(StoredType from, StoredType to);
/// Converts between different types that pass that test. Throws at the first value that would change.
void convert(StoredType from, const std::byte* numbers, StoredType to, std::byte* results, std::size_t count);

}  // namespace kiln::io

#pragma GCC visibility pop
