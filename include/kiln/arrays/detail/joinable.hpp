// The base of arrays and expressions, through which one braced list can hold both.
#pragma once

#include <type_traits>

#include "kiln/arrays/detail/refused_members.hpp"
#include "kiln/detail/expression/operand.hpp"

namespace kiln::detail {

template <int Rank>
struct JoinMethods {
  Shape<Rank> (*use)(Submission& submission, const void* source);
  void (*write)(const Submission& submission, const Operand& to, const void* source);
  const void* (*dense)(const void* source);
};

/// The elements of `{a, 2 * b}` have different types, and C++ deduces a list's type only from a base that
/// they all share. As a base this holds nothing. As an element of such a list it refers to what it was made
/// from.
template <class T, int Rank>
class Joinable : public RefusedByArrays {
 public:
  using value_type = T;
  static constexpr int rank = Rank;

  Joinable() = default;
  /// The methods are found through their first argument.
  template <class Mode = detail::Mode, class E>
    requires(std::is_base_of_v<Joinable, E> && !std::is_same_v<Joinable, E>)
  Joinable(const E& source) : source_(&source), methods_(join_methods(Mode{}, source)) {}

 private:
  /// Notes the arrays that it reads, and gives its shape.
  friend Shape<Rank> use_joined(Submission& submission, const Joinable& part) {
    return part.methods_->use(submission, part.source_);
  }
  friend void write_joined(const Submission& submission, const Operand& to, const Joinable& part) {
    part.methods_->write(submission, to, part.source_);
  }
  /// Its elements, if it is a row-major array with no gaps; else null.
  friend const void* dense_joined(const Joinable& part) { return part.methods_->dense(part.source_); }

  const void* source_ = nullptr;
  const JoinMethods<Rank>* methods_ = nullptr;
};

}  // namespace kiln::detail
