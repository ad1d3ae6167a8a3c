// What calls_test.cpp uses from a file that knows nothing of its kernels.
#pragma once

#include <array>
#include <cstddef>

#include "kiln/arrays/array.hpp"
#include "kiln/kernel/item.hpp"

namespace conformance::other_file {

struct Pair {
  float first;
  double second;
};

/// Large enough to be passed and returned in memory.
using Row = std::array<long, 5>;

extern const int primes[];

int scaled(int value);
void set_factor(int factor);
Pair halves(float value);
Row reversed(Row row);
/// What the next item of a group of 8 has given.
int from_neighbour(const kiln::Item<1>& item, int value);
int element_of(const kiln::Array<int>& values, kiln::Index i);

class Shape {
 public:
  virtual int area() const = 0;
  virtual int corners() const;
  /// A virtual call within a virtual call.
  virtual int code() const { return 100 * corners() + area(); }

 protected:
  Shape() = default;
  Shape(const Shape&) = default;
  Shape& operator=(const Shape&) = default;
  ~Shape() = default;
};

/// Room for any shape.
struct Slot {
  alignas(8) std::array<std::byte, 64> bytes;
  /// Where its `Shape` starts.
  std::ptrdiff_t offset;

  const Shape& shape() const { return *reinterpret_cast<const Shape*>(bytes.data() + offset); }
};

enum class Kind : int { square, second_base, virtual_base, framed, talking };

/// Makes an object of a class that only the other file knows. It holds no pointer to itself, so it may be
/// copied.
void make_shape(Slot& slot, Kind kind, int size);

using Operation = int (*)(int);
/// One of three functions that only the other file knows.
Operation operation(int choice);

}  // namespace conformance::other_file
