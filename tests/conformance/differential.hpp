// Runs one function of three words on the device and on the host, and compares.
#pragma once

#include <array>
#include <cstdint>
#include <random>

#include "harness.hpp"

namespace conformance {

using Word = std::uint64_t;
using Operands = std::array<Word, 3>;

/// Words with long runs of equal bits, which find the carries and ties that uniform ones miss.
inline Word patterned(std::mt19937_64& random) {
  const Word choice = random();
  const Word run = (~Word{0} >> (choice >> 8 & 63)) << (choice >> 16 & 63);
  const std::array<Word, 8> kinds = {random(),       random(),        run,
                                     ~run,           run + 1,         run ^ Word{1} << (choice >> 24 & 63),
                                     random() & run, choice >> 32 & 7};
  return kinds[choice % kinds.size()];
}

inline std::vector<Operands> patterned_operands(Index count) {
  std::mt19937_64 random(1);
  return tabulate(count,
                  [&](Index) { return Operands{patterned(random), patterned(random), patterned(random)}; });
}

/// Whether `f(form, a, b, c)` is the same on both for each form below `forms`. One kernel holds them all.
template <class F, class Same = std::equal_to<>>
testing::AssertionResult agrees_with_host(const std::vector<Operands>& operands, int forms, F f,
                                          Same same = {}) {
  const auto in = kiln::to_device(operands);
  const auto out = kiln::empty<Word>({in.size()});
  for (int form = 0; form < forms; ++form) {
    const auto body = [f, form](Index i, const Operands* in, Word* out) {
      out[i] = f(form, in[i][0], in[i][1], in[i][2]);
    };
    kiln::parallel_for(in.size(), kiln::strict_math(body), in.view().data(), out.view().data());
    const std::vector<Word> found = kiln::to_host(out);
    for (std::size_t i = 0; i < found.size(); ++i) {
      const auto [a, b, c] = operands[i];
      if (const Word expected = f(form, a, b, c); !same(found[i], expected)) {
        return testing::AssertionFailure()
               << (testing::Message() << "form " << form << std::hex << " of " << a << ", " << b << ", " << c
                                      << " is " << found[i] << ", not " << expected);
      }
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace conformance
