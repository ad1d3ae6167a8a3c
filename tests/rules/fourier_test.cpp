// The derivatives of Fourier and cosine transforms.
#include "derivative_checks.hpp"
#include "kiln/fft.hpp"

namespace conformance {
namespace {

using namespace kiln;

KILN_DEVICE_SUITE(FourierRules);

TEST_P(FourierRules, OfEveryKindAndNorm) {
  for (const FftNorm norm : {FftNorm::backward, FftNorm::ortho, FftNorm::forward}) {
    for (const Index n : {5, 6, 8}) {
      KILN_EXPECT_DERIVATIVES({
        const auto a = matrix(x);
        const auto z = complex(y).reshape({3, 4});
        return flat(fft(z, n, norm), ifft(a, Axis{0}, norm), rfft(a, n, norm), irfft(z, n, norm),
                    irfft(a, n, norm), fftn(z, norm), rfftn(a, norm), irfftn(z, {3, n}, norm));
      });
    }
    for (const int type : {1, 2, 3, 4})
      KILN_EXPECT_DERIVATIVES(
          { return flat(dct(matrix(x), DctType{type}, norm), idct(matrix(y), DctType{type}, norm)); });
  }
}

}  // namespace
}  // namespace conformance
