// What session.sh builds and debugs. It has a race; with one argument, an index out of bounds; and with two,
// a read of device memory by the host.
#include <cstdio>

#include "kiln/kiln.hpp"

namespace {

float scaled(float value, int factor) {
  const float product = value * static_cast<float>(factor);
  return product;  // helper
}

}  // namespace

int main(int count, char**) try {
  const auto out = kiln::zeros<float>(16);
  if (count == 3) std::printf("%g\n", out.view()(0));  // host
  const int factor = 3;
  const auto kernel = [factor](kiln::Item<1> item, kiln::View<float> out, int shift) {
    const kiln::Local<float, 8> tile(item);
    const kiln::Index own = item.local(0), index = item.global(0);
    [[maybe_unused]] const double unused = 0.5 * static_cast<double>(own);
    tile(own) = static_cast<float>(index);
    item.barrier();
    float mirrored = tile(7 - own);
    tile(own) = 0;                                  // race
    out(index + shift) = scaled(mirrored, factor);  // store
    kiln::require(mirrored * 0.1 < 100, "too large");
  };
  kiln::launch(kiln::Range{16}.group(8), kernel, out, count - 1);
  std::printf("result %g\n", kiln::to_host(out)[10]);
} catch (const kiln::Error& error) {
  std::puts(error.what());
  return 1;
}
