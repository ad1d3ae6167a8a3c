// A view built on the primitives alone, for tests that must compile for hosts whose C++ library is absent.
#pragma once

#include "kiln/detail/abi/descriptor.hpp"
#include "kiln/detail/abi/primitives.hpp"

using namespace kiln::detail;
using kiln::Index;

template <class T>
struct Vector {
  T* data;
  Index size;
  Index stride;

  T& operator()(Index i) const {
    kiln_check_index(i, size);
    return data[i * kiln_last_stride(stride)];
  }
};

/// Makes `Closure` a kernel of this translation unit.
template <class Closure, KernelTraits traits = KernelTraits{}>
KernelDescriptor* use_kernel() {
  return &descriptor<Closure, traits>;
}
