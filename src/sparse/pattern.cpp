// What sparse matrices refuse, and why.
#include <string>

#include "kernel/describe.hpp"
#include "kiln/sparse/pattern.hpp"

namespace kiln::detail {

using std::to_string;

void check_sparse_size(const char* operation, const Shape<2>& shape, Index entries, Index limit) {
  count_bytes(operation, shape, 1);  // so that each element has a key
  const std::string remedy = " than the index type's limit of " + to_string(limit) + "; use std::int64_t";
  if (shape[0] >= limit || shape[1] >= limit)
    refuse(operation, "the shape " + describe(shape) + " must be less" + remedy);
  if (entries > limit) refuse(operation, to_string(entries) + " entries are more" + remedy);
}

void check_sparse_length(const char* operation, const char* what, Index length, Index wanted,
                         const char* reason) {
  if (length == wanted) return;
  refuse(operation, "there are " + to_string(length) + " " + what + ", but must be " + to_string(wanted) +
                        ": " + reason);
}

void check_product_shapes(const char* operation, const Shape<2>& shape, Index x, Index y) {
  if (x == shape[1] && y == shape[0]) return;
  refuse(operation, "a matrix of shape " + describe(shape) + " cannot take a vector of " + to_string(x) +
                        " elements to one of " + to_string(y));
}

void check_same_sparse_shape(const char* operation, const Shape<2>& first, const Shape<2>& second) {
  if (first != second)
    refuse(operation, "the matrices have different shapes, " + describe(first) + " and " + describe(second));
}

void refuse_offset(const char* operation, Index line, Index offset, Index entries) {
  refuse(operation, "offset " + to_string(line) + " is " + to_string(offset) +
                        ", but the offsets must start at 0, never fall, and end at the number of values, " +
                        to_string(entries));
}

void refuse_entry(const char* operation, Index entry, int axis, Index index, Index extent) {
  const std::string noun = axis == 0 ? "row" : "column";
  const std::string subject = "entry " + to_string(entry) + " has " + noun + " " + to_string(index);
  if (index < 0 || index >= extent)
    refuse(operation, subject + ", but the matrix has " + to_string(extent) + " " + noun + "s");
  refuse(
      operation,
      subject +
          ", which is not above that of the entry before it; coo_matrix takes unsorted and repeated entries");
}

void refuse_filling_map(const char* operation) {
  refuse(operation,
         "zero does not give zero, so the result is not sparse; use to_dense, or map values() and call "
         "with_values");
}

}  // namespace kiln::detail
