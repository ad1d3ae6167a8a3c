// A loop that captures `this` uses memory just as one that is given its arrays does, even at -O0. One that
// follows a pointer, which may lead to the device, still starts a batch of loads before it stores.
//
// RUN: rm -rf %t && %kiln-cxx -DKILN_TARGETS=2 -O0 -mllvm -kiln-dump=%t -c %s -o %t.o
// DEFINE: %{runs} = grep -ohE '(ld|st)\.(global\.|local\.)?(nc\.)?b[0-9]+'
// RUN: %{runs} %t/*_cpp_100_*.dense.*.ptx > %t/arguments
// RUN: %{runs} %t/*_cpp_200_*.dense.*.ptx | diff %t/arguments -
// RUN: %{runs} %t/*_cpp_300_*.dense.*.ptx | uniq -c | FileCheck %s
#include "kiln/arrays/array.hpp"
#include "kiln/loops/parallel_for.hpp"

using kiln::Index;

// CHECK: 4 st.global.b32
struct Scaling {
  kiln::Array<float> x, y;
  float factor;
  const float* pointer;

  void run() const;
};

void Scaling::run() const {
#line 100
  const auto scale = [](Index i, auto x, auto y, float factor) { y(i) = factor * x(i); };
  kiln::parallel_for(x.size(), scale, x, y, factor);
#line 200
  kiln::parallel_for(x.size(), [this](Index i) { y(i) = factor * x(i); });
#line 300
  kiln::parallel_for(x.size(), [this](Index i) { y(i) = *pointer * x(i); });
}
