// Repeating, joining and resizing, each as a copy between two views.
#pragma once

#include <span>

#include "kiln/detail/expression/operand.hpp"

namespace kiln::detail {

/// The `copy_elements` for some size of element, so that what is built on it need not be a template.
using CopyFunction = void (*)(const Submission& submission, const Operand& to, const Operand& from);

/// Whether each element is repeated in its place, or the whole axis after itself.
enum class Repeating : bool { elements, axis };

#pragma GCC visibility push(default)

/// Multiplies one extent. Throws if `times` is negative or the result is too large.
void repeat_shape(const char* operation, std::span<Index> shape, Index axis, Index times);
void repeat_elements(const Submission& submission, CopyFunction copy, const Operand& to, const Operand& from,
                     Repeating repeating);

/// Adds `next` to `shape` along an axis. Throws if another extent differs from that of `first`.
void extend_shape(const char* operation, std::span<Index> shape, std::span<const Index> first,
                  std::span<const Index> next, Index axis);
/// Copies the elements whose positions both shapes have, and clears the rest of `to`, which is dense.
void resize_elements(const Submission& submission, CopyFunction copy, const Operand& to, const Operand& from);

[[noreturn]] void refuse_no_arrays(const char* operation);

#pragma GCC visibility pop

}  // namespace kiln::detail
