// A mistake inside a loop body or a kernel gives the compiler's own error, and no other. Checked by clang's
// -verify.
#include "kiln/kiln.hpp"

using kiln::Array;
using kiln::Index;
using kiln::Item;
using kiln::View;

// clang-format off
void loops(const Array<float>& a, const kiln::Split<1>& split) {
  kiln::parallel_for(4, [](Index i, auto a) { a(i) = a.sise(); }, a);  // expected-error {{no member named 'sise'}}
  kiln::parallel_for(4, [](Index i, auto a) { a(i) = missing; }, a);  // expected-error {{undeclared identifier}}
  kiln::parallel_for(4, [](int i, View<float> a) { a(i) = a.sise(); }, a);  // expected-error {{no member named 'sise'}}
  kiln::parallel_for({4, 4}, [](auto i, auto j) { i(j); });  // expected-error {{is not a function}}
  kiln::parallel_for(4, kiln::fast_math([](Index, auto a) { a.sise(); }), a);  // expected-error {{no member named 'sise'}}
  kiln::parallel_for(split, 4, [](auto i) { i.sise(); });  // expected-error {{is not a structure}}
}

float reductions(const Array<float>& a, const kiln::Split<1>& split) {
  float sum = kiln::parallel_reduce(4, [](Index, auto a) { return a.sise(); }, a);  // expected-error {{no member named 'sise'}}
  sum += kiln::parallel_reduce(4, [](Index, auto a, auto) { return a.sise(); }, a, a);  // expected-error {{no member named 'sise'}}
  sum += kiln::parallel_reduce(4, [](Index, View<float> a) { return a.sise(); }, a);  // expected-error {{no member named 'sise'}}
  sum += kiln::parallel_reduce(4, [](Index i, auto) { return missing(i); }, a);  // expected-error {{undeclared identifier}}
  sum += kiln::parallel_reduce(4, [](Index, auto a) { a.sise(); return 1; }, a);  // expected-error {{no member named 'sise'}}
  sum += kiln::parallel_reduce(4, [](Index, auto a) -> int { return a.sise(); }, a);  // expected-error {{no member named 'sise'}}
  sum += kiln::parallel_reduce(4, 0.0F, kiln::plus, [](Index, auto a) { return a.sise(); }, a);  // expected-error {{no member named 'sise'}}
  sum += kiln::parallel_reduce(4, 0, [](auto x, auto) { return x.sise(); }, [](Index) { return 1; });  // expected-error {{is not a structure}}
  sum += kiln::parallel_reduce(split, 4, [](auto i) { return i.sise(); });  // expected-error {{is not a structure}}
  kiln::Reducer<float>()(4, [](Index, auto a) { return a.sise(); }, a);  // expected-error {{no member named 'sise'}}
  return sum;
}

void kernels(const Array<float>& a) {
  kiln::launch(4, [](Item<1>, auto a) { a.sise(); }, a);  // expected-error {{no member named 'sise'}}
  kiln::launch(4, [](auto item) { item.globl(0); });  // expected-error {{no member named 'globl'}}
  kiln::launch(4, [](Item<1> item) { item.sise(); });  // expected-error {{no member named 'sise'}}
  kiln::compile(4, [](Item<1>, auto a) { a.sise(); }, a)(4, a);  // expected-error {{no member named 'sise'}}
}
// clang-format on
