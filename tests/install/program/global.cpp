// Uses Kiln while the program's globals are made and destroyed.
#include <cstdio>
#include <cstdlib>
#include <kiln/kiln.hpp>

namespace {

struct Counter {
  Counter() { count(); }
  ~Counter() {
    count();
    if (kiln::to_host(value)[0] != 3) std::_Exit(EXIT_FAILURE);
    std::puts("Right before and after main.");
  }

  void count() const {
    kiln::parallel_for(1, [](kiln::Index i, auto value) { ++value(i); }, value);
  }

  kiln::Array<int> value = kiln::to_device({0});
};

const Counter counter;

}  // namespace

int main() { counter.count(); }
