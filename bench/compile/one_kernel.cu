#include <thrust/device_vector.h>
#include <thrust/transform.h>

int main() {
  thrust::device_vector<float> x(1000, 1);
  thrust::transform(x.begin(), x.end(), x.begin(), [] __device__(float value) { return 2 * value + 1; });
  return x[0] == 3 ? 0 : 1;
}
