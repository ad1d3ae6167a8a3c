// Element types in HDF5's terms. Those that HDF5 lacks are spelled as h5py spells them.
#pragma once

#include <string>

#include "io/hdf5/library.hpp"
#include "io/numbers.hpp"

namespace kiln::io::hdf5 {

/// How elements lie in memory, and so in the files that Kiln writes.
Id make_type(StoredType type);

/// What Kiln makes of the type of a dataset.
struct Reading {
  /// The name of `type`, or words for a type that Kiln cannot read.
  std::string name;
  StoredType type{};
  /// The form in which to ask the library for the elements. Not open if Kiln cannot read them.
  Id in_memory{};
};

Reading reading_of(hid_t stored);

}  // namespace kiln::io::hdf5
