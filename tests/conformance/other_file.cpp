#include "other_file.hpp"

#include <algorithm>
#include <new>
#include <sstream>

#include "kiln/kernel/local.hpp"

namespace conformance::other_file {

// calls_test.cpp has another of this name.
static int offset() { return 1; }  // NOLINT(misc-use-anonymous-namespace)

namespace {

int factor = 2;

class Square : public Shape {
 public:
  explicit Square(int side) : side_(side) {}
  int area() const override { return side_ * side_; }
  int corners() const override { return 4; }

 private:
  int side_;
};

struct Weighted {
  virtual int weight() const { return grams; }
  int grams = 3;
};

/// Its `Shape` lies behind another base, so calls go through thunks.
class Plate final : public Weighted, public Shape {
 public:
  explicit Plate(int length) : length_(length) {}
  int area() const override { return length_ * weight(); }

 private:
  int length_;
};

struct Sized : Shape {
  int size = 0;
};
struct Wide : virtual Sized {
  int area() const override { return size * width; }
  int width = 5;
};
struct Pointed : virtual Sized {
  int corners() const override { return size + tips; }
  int tips = 2;
};
struct Diamond final : Wide, Pointed {
  explicit Diamond(int length) { size = length; }
};

/// Calls the same virtual function of a part, so that the call may recurse.
class Framed final : public Shape {
 public:
  explicit Framed(int side)
      : inner_(side), distance_(reinterpret_cast<char*>(&inner_) - reinterpret_cast<char*>(this)) {}
  int area() const override {
    return 7 + reinterpret_cast<const Shape*>(reinterpret_cast<const char*>(this) + distance_)->area();
  }

 private:
  Square inner_;
  std::ptrdiff_t distance_;
};

/// No device can run its override.
class Talking final : public Shape {
 public:
  int area() const override {
    std::ostringstream text;
    text << corners();
    return static_cast<int>(text.str().size());
  }
};

template <class T, class... A>
void place(Slot& slot, A... arguments) {
  static_assert(sizeof(T) <= sizeof slot.bytes);
  Shape* shape = new (slot.bytes.data()) T(arguments...);
  slot.offset = reinterpret_cast<std::byte*>(shape) - slot.bytes.data();
}

int negated(int value) { return -value; }
int squared(int value) { return value * value; }

}  // namespace

const int primes[] = {2, 3, 5, 7, 11, 13, 17, 19};

int scaled(int value) {
  static const int seventh_prime = primes[offset() + 5];
  return factor * value + offset() + seventh_prime;
}
void set_factor(int new_factor) { factor = new_factor; }
Pair halves(float value) { return {value, value / 2}; }

Row reversed(Row row) {
  std::reverse(row.begin(), row.end());
  return row;
}

int element_of(const kiln::Array<int>& values, kiln::Index i) { return values(i); }

int from_neighbour(const kiln::Item<1>& item, int value) {
  const kiln::Local<int, 8> values(item);
  values(item.local(0)) = value;
  item.barrier();
  return values((item.local(0) + 1) % 8);
}

int Shape::corners() const { return 0; }

void make_shape(Slot& slot, Kind kind, int size) {
  switch (kind) {
    case Kind::square:
      return place<Square>(slot, size);
    case Kind::second_base:
      return place<Plate>(slot, size);
    case Kind::virtual_base:
      return place<Diamond>(slot, size);
    case Kind::framed:
      return place<Framed>(slot, size);
    case Kind::talking:
      return place<Talking>(slot);
  }
}

Operation operation(int choice) { return choice == 0 ? negated : choice == 1 ? squared : scaled; }

}  // namespace conformance::other_file
