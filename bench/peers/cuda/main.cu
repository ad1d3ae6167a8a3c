// kiln-peers-cuda: Kiln's rows as hand-written CUDA and CUB.
#include "peers/cuda/support.cuh"

int main(int argc, char** argv) {
  const auto describe = [] {
    cudaDeviceProp properties;
    bench::check(cudaGetDeviceProperties(&properties, 0));
    return std::string(properties.name);
  };
  const auto wait = [] { bench::check(cudaDeviceSynchronize()); };
  return bench::run_rows({"cuda", describe, wait, [] { return true; }}, argc, argv);
}
