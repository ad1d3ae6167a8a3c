// The back ends that can load a library of Fourier transforms.
#include "runtime/libraries/fft_library.hpp"

namespace kiln::runtime {

/// Throws if the library cannot be loaded.
FftLibrary& open_cuda_fft();

bool may_have_fft_library(Target target) { return target == Target::cuda; }

FftLibrary* fft_library_for(Target target) {
  if (!may_have_fft_library(target)) return nullptr;
  static FftLibrary* const library = []() -> FftLibrary* {
    try {
      return &open_cuda_fft();
    } catch (const Error&) {
      return nullptr;
    }
  }();
  return library;
}

}  // namespace kiln::runtime
