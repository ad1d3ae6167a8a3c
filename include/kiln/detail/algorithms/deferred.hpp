// Keeps a template's calls from being compiled in programs that never use it.
#pragma once

#include <type_traits>

namespace kiln::detail {

/// `T`, but only once `Parameter` is known. The compiler instantiates a call whose types do not depend on a
/// template's parameters as soon as it reads the template.
template <class T, class Parameter>
using Deferred = std::conditional_t<sizeof(Parameter) != 0, T, Parameter>;

}  // namespace kiln::detail
