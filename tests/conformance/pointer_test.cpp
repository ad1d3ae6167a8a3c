// Pointers are ordinary C++ pointers, also on devices that keep their kinds of memory apart.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "differential.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(Pointer);

constexpr std::array<int, 4> table = {400, 401, 402, 403};

TEST_P(Pointer, MayPointAnywhere) {
  const auto global = kiln::to_device(iota(4, 100));
  const auto out = kiln::zeros<int>({20});
  const std::array<int, 4> captured = {500, 501, 502, 503};
  const auto kernel = [captured](kiln::Item<1> item, kiln::View<int> global, kiln::View<int> out) {
    const Index self = item.local(0);
    kiln::Local<int, 20> shared(item);
    std::array<int, 4> own{};
    *(self % 2 == 0 ? &own[self % 4] : &shared(self)) = -1;
    shared(self) = 200 + static_cast<int>(self);
    std::iota(own.begin(), own.end(), 300);
    item.barrier();
    const std::array<const int*, 5> starts = {&global(0), &shared(0), own.data(), table.data(),
                                              captured.data()};
    const int* chosen = starts[self / 4] + self % 4;
    out(self) = *chosen + (chosen == &shared(1) ? 1000 : 0);
  };
  kiln::launch(kiln::Grid{1}.group(20), kernel, global, out);
  EXPECT_TRUE(holds(out, tabulate(20, [](Index i) {
                      return static_cast<int>(100 * (i / 4 + 1) + i % 4 + (i == 5 ? 1000 : 0));
                    })));
}

TEST_P(Pointer, MayBeNullOrPassThroughAnInteger) {
  const auto out = kiln::zeros<int>({8});
  const auto kernel = [](kiln::Item<1> item, kiln::View<int> out, std::uintptr_t step) {
    const Index self = item.local(0);
    kiln::Local<int, 9> shared(item);
    shared(self + 1) = static_cast<int>(self) + 1;
    if (self == 0) shared(0) = 0;
    item.barrier();
    const auto next = [&](int* pointer) {
      return reinterpret_cast<int*>(reinterpret_cast<std::uintptr_t>(pointer) +
                                    step);  // NOLINT(*-int-to-ptr)
    };
    int* found = nullptr;
    for (Index k = 0; k <= self; k += 2) found = k == self ? &shared(k) : found;
    *(next(&out(self)) - 1) = found != nullptr ? *next(found) : -1;
  };
  kiln::launch(kiln::Grid{1}.group(8), kernel, out, std::uintptr_t{sizeof(int)});
  EXPECT_TRUE(holds(out, {1, -1, 3, -1, 5, -1, 7, -1}));
}

TEST_P(Pointer, ViewsMayBeStoredInDeviceMemory) {
  const std::array rows = {kiln::to_device(iota(3, 10)), kiln::to_device(iota(5, 20))};
  const auto views = kiln::to_device(std::vector{rows[0].view(), rows[1].view()});
  kiln::parallel_for(2, [](Index i, auto views) { views(i)(views(i).size() - 1) += views(1 - i)(0); }, views);
  EXPECT_TRUE(holds(rows[0], {10, 11, 32}));
  EXPECT_TRUE(holds(rows[1], {20, 21, 22, 23, 34}));
}

constexpr std::array<const char*, 3> names = {"one", "three", "seventeen"};
constexpr std::array<const char* const*, 2> chapters = {&names[1], names.data()};

TEST_P(Pointer, ConstantsMayHoldPointers) {
  const auto letter = [](int, Word a, Word b, Word c) -> Word { return chapters[a % 2][b % 2][c % 4]; };
  EXPECT_TRUE(agrees_with_host(patterned_operands(100), 1, letter));
}

TEST_P(Pointer, BytesMoveAtAnyAlignmentAndLength) {
  const auto shuffle_bytes = [](int, Word a, Word b, Word c) {
    std::array<Word, 40> words;
    for (Word& word : words) word = a = a * 31 + b;
    auto* bytes = reinterpret_cast<unsigned char*>(words.data());
    std::memmove(bytes + a % 100, bytes + b % 100, c % 200);
    std::memset(bytes + c % 100, static_cast<int>(a % 256), b % 20);
    std::memcpy(bytes + 200 + b % 50, bytes + c % 50, 13);
    std::copy_backward(words.begin(), words.begin() + b % 30, words.begin() + 35);
    return std::accumulate(words.begin(), words.end(), Word{0},
                           [](Word sum, Word word) { return sum * 33 + word; });
  };
  EXPECT_TRUE(agrees_with_host(patterned_operands(1000), 1, shuffle_bytes));
}

TEST_P(Pointer, ArgumentsMayBeLarge) {
  std::array<short, 1500> captured{};
  std::iota(captured.begin(), captured.end(), 7);
  const auto out = kiln::zeros<short>({1500});
  kiln::parallel_for(out.size(), [captured](Index i, auto out) { out(i) = captured[i]; }, out);
  EXPECT_TRUE(holds(out, iota<short>(1500, 7)));
}

}  // namespace
}  // namespace conformance
