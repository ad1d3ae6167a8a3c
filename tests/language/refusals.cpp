// Each mistake gives one error, which says what to write. Checked by clang's -verify.
#include <vector>

#include "kiln/kiln.hpp"

using kiln::Array;
using kiln::Index;
using kiln::Item;
using kiln::View;

void plain_function(Item<1> item);

struct Shaped {
  virtual int sides() const;
};

struct Owner {
  Owner(const Owner&) = delete;
  void operator()(Index) const;
};

void captures(const Owner& owner) {
  // expected-error@*:* {{capture by reference what cannot be}}
  kiln::parallel_for(4, owner);
  // expected-error@*:* {{Write kiln::function<f>, or a lambda}}
  kiln::launch(4, plain_function);
}

void arguments() {
  // expected-error@*:* {{a container is not an argument}}
  kiln::parallel_for(4, [](Index, const auto&) {}, std::vector<int>(4));
}

void signatures(const Array<int>& a) {
  // expected-error@*:* 3 {{a kernel must not be mutable, and takes an Item of the range's rank}}
  kiln::launch(4, [](Item<2>) {});
  kiln::launch(4, [](Item<1>, Array<int>) {}, a);
  kiln::launch(4, [count = 0](Item<1>) mutable { ++count; });
  // expected-error@*:* {{a kernel returns nothing}}
  kiln::launch(4, [](Item<1>) { return 1; });
  // expected-error@*:* 2 {{a loop body must not be mutable, and takes an Index for each axis}}
  kiln::parallel_for({4, 4}, [](Index) {});
  kiln::parallel_for(4, [](Index, View<float>) {}, a);
}

void groups() {
  // expected-error@*:* {{only launch chooses the size of a Grid's groups}}
  kiln::parallel_for(kiln::Grid{4}, [](Index) {});
  // expected-error@*:* {{group size is already fixed at compile time}}
  kiln::Range{128}.group<64>().group(32);
  // expected-error@*:* {{a group has from 1 to 1024 items}}
  kiln::Range{64, 64}.group<64, 64>();
  // expected-error@*:* {{a group has at most as many axes as its range}}
  kiln::Range{64}.group(8, 8);
}

template <int... numbers>
void add_many(const Array<int>& a, std::integer_sequence<int, numbers...>) {
  kiln::copy(((a + numbers) + ...));
}

void limits(const Array<int>& a) {
  // expected-error@*:* {{a rank is at most 8}}
  const Array<int, 9> array;
  // expected-error@*:* {{an expression reads at most 32 arrays}}
  add_many(a, std::make_integer_sequence<int, 33>());
  // expected-error@*:* {{print takes at most 16 values}}
  kiln::print("{}{}{}{}{}{}{}{}{}{}{}{}{}{}{}{}{}", 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
              17);
  struct alignas(512) Wide {};
  // expected-error@*:* {{elements are aligned to at most 256 bytes}}
  const Array<Wide> wide;
  // expected-error@*:* {{plain data that is aligned to at most 64 bytes}}
  kiln::local_memory<Wide>(1);
}

void compiled_kernels(const Array<int>& a, const Array<float>& b) {
  // expected-error@*:* {{of the types that it was compiled with}}
  kiln::compile(4, [](Item<1>, auto) {}, a)(4, b);
}

void reductions() {
  // expected-error@*:* {{mix signed and unsigned}}
  kiln::parallel_reduce(4, 0, kiln::plus, [](Index) { return 1U; });
  // expected-error@*:* {{the body of a reduction returns a value}}
  kiln::parallel_reduce(4, [](Index) {});
  // expected-error@*:* {{wider than this Reducer's type}}
  kiln::Reducer<int>()(4, [](Index) { return 0.5; });
}

void elements(const Array<int>& a, View<int, 2> matrix, Item<1> item) {
  // expected-error@*:* {{assign}}
  a.slice(kiln::Slice{1, 2}) = a;
  // expected-error@*:* {{elements are copied as bytes}}
  const Array<std::vector<int>> nested;
  // expected-error@*:* {{give a view one index for each of its axes}}
  matrix(1);
  // expected-error@*:* {{an index is an integer}}
  matrix(1, 0.5);
  // expected-error@*:* {{local memory holds plain data}}
  const kiln::Local<Shaped, 4> shapes(item);
}

void atomics() {
  struct Loose {
    int first, second;
  } loose{};
  // expected-error@*:* {{aligned to its size (use alignas)}}
  kiln::atomic_load(loose);
}

void formats() {
  // expected-error@+2 {{is not a constant expression}}
  // expected-note@*:* {{format_needs_one_pair_of_braces_for_each_value}}
  kiln::print("{} {}", 1);
  // expected-error@+2 {{is not a constant expression}}
  // expected-note@*:* {{format_has_a_lone_brace_so_write_it_twice}}
  kiln::print("{0}", 1);
  // expected-error@+2 {{is not a constant expression}}
  // expected-note@*:* {{format_specification_does_not_suit_its_value}}
  kiln::print("{:.3f}", 1);
  // expected-error@*:* {{print takes numbers, characters, string literals and pointers}}
  kiln::print("{}", kiln::Slice{});
}
