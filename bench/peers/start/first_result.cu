// The child of the latency rows as a plain CUDA program: it allocates, and may run one kernel and read its
// result.
#include <cstring>

__global__ void store(int* x) { *x = 7; }

int main(int argc, char** argv) {
  int* x = nullptr;
  if (cudaMalloc(&x, sizeof(int)) != cudaSuccess) return 1;
  if (argc != 2 || std::strcmp(argv[1], "--child=launch") != 0) return 0;
  store<<<1, 1>>>(x);
  int result = 0;
  cudaMemcpy(&result, x, sizeof result, cudaMemcpyDeviceToHost);
  return result == 7 ? 0 : 1;
}
