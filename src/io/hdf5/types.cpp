// A boolean is an enumeration of FALSE and TRUE, and a complex number a record of r and i.
#include "io/hdf5/types.hpp"

#include <bit>
#include <cstdint>
#include <optional>

namespace kiln::io::hdf5 {
namespace {

using enum StoredType::Kind;

Id make_integer(StoredType type) {
  Id integer(H5Tcopy(type.kind == unsigned_integer ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64));
  checked(H5Tset_size(integer, type.bytes));
  return integer;
}

Id make_boolean() {
  Id truth(H5Tenum_create(H5T_NATIVE_INT8));
  const std::int8_t no = 0, yes = 1;
  checked(H5Tenum_insert(truth, "FALSE", &no));
  checked(H5Tenum_insert(truth, "TRUE", &yes));
  return truth;
}

Id make_float16(std::size_t fraction_bits) {
  const std::size_t exponent_bits = 15 - fraction_bits;
  Id number(H5Tcopy(H5T_NATIVE_FLOAT));
  checked(H5Tset_fields(number, 15, fraction_bits, exponent_bits, 0, fraction_bits));
  checked(H5Tset_size(number, 2));
  checked(H5Tset_ebias(number, (std::size_t{1} << (exponent_bits - 1)) - 1));
  return number;
}

Id make_float(StoredType type) {
  if (type.bytes == 2) return make_float16(type.kind == bfloat ? 7 : 10);
  return Id(H5Tcopy(type.bytes == 4   ? H5T_NATIVE_FLOAT
                    : type.bytes == 8 ? H5T_NATIVE_DOUBLE
                                      : H5T_NATIVE_LDOUBLE));
}

Id make_complex(StoredType type, const char* real, const char* imaginary) {
  const Id part = make_float(part_of(type));
  Id pair(H5Tcreate(H5T_COMPOUND, type.bytes));
  checked(H5Tinsert(pair, real, 0, part));
  checked(H5Tinsert(pair, imaginary, type.bytes / 2, part));
  return pair;
}

/// Of an enumeration or a record.
bool has_just_members(hid_t type, const char* first, const char* second) {
  return H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, first) >= 0 &&
         H5Tget_member_index(type, second) >= 0;
}

Reading readable(StoredType type, Id in_memory) { return {name_of(type), type, std::move(in_memory)}; }

Reading read_integers(hid_t stored) {
  const StoredType type{H5Tget_sign(stored) == H5T_SGN_NONE ? unsigned_integer : signed_integer,
                        std::bit_ceil(H5Tget_size(stored))};
  return is_number(type) ? readable(type, make_integer(type)) : Reading{"integers of more than 64 bits"};
}

/// Only formats that this machine has, since the library's conversions between others may round.
std::optional<StoredType> float_type_of(hid_t stored) {
  if (H5Tget_class(stored) != H5T_FLOAT) return std::nullopt;
  const Id in_order(H5Tcopy(stored));
  checked(H5Tset_order(in_order, H5Tget_order(H5T_NATIVE_FLOAT)));
  for (const StoredType::Kind kind : {floating, bfloat}) {
    const StoredType type{kind, H5Tget_size(stored)};
    if (is_number(type) && H5Tequal(in_order, make_float(type)) > 0) return type;
  }
  return std::nullopt;
}

Reading read_records(hid_t stored) {
  // The second pair of names is that of MATLAB and Octave.
  for (const auto& [real, imaginary] : {std::pair("r", "i"), std::pair("real", "imag")}) {
    if (!has_just_members(stored, real, imaginary)) continue;
    const std::optional<StoredType> part = float_type_of(Id(H5Tget_member_type(stored, 0)));
    if (!part || part != float_type_of(Id(H5Tget_member_type(stored, 1)))) continue;
    const StoredType type{complex, 2 * part->bytes};
    if (is_number(type)) return readable(type, make_complex(type, real, imaginary));
  }
  return {"records with fields"};
}

}  // namespace

Id make_type(StoredType type) {
  if (type.kind == boolean) return make_boolean();
  if (type.kind == signed_integer || type.kind == unsigned_integer) return make_integer(type);
  if (type.kind == complex) return make_complex(type, "r", "i");
  return type.kind == opaque ? Id(H5Tcreate(H5T_OPAQUE, type.bytes)) : make_float(type);
}

Reading reading_of(hid_t stored) {
  switch (H5Tget_class(stored)) {
    case H5T_INTEGER:
      return read_integers(stored);
    case H5T_ENUM:
      if (has_just_members(stored, "FALSE", "TRUE")) return readable({boolean, 1}, make_boolean());
      return read_integers(Id(H5Tget_super(stored)));
    case H5T_FLOAT:
      if (const std::optional<StoredType> type = float_type_of(stored))
        return readable(*type, make_float(*type));
      return {"floating-point numbers of a format that this machine lacks"};
    case H5T_COMPOUND:
      return read_records(stored);
    case H5T_OPAQUE:
      return readable({opaque, H5Tget_size(stored)}, Id(H5Tcopy(stored)));
    case H5T_STRING:
      return {"strings"};
    case H5T_VLEN:
    case H5T_ARRAY:
      return {"elements that are themselves arrays"};
    default:
      return {"references, bit fields or other things that are not numbers"};
  }
}

}  // namespace kiln::io::hdf5
