#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

int main() {
  thrust::device_vector<float> x(1000, 1);
  thrust::sort(x.begin(), x.end());
  thrust::inclusive_scan(x.begin(), x.end(), x.begin());
  return thrust::reduce(x.begin(), x.end()) == 500'500 ? 0 : 1;
}
