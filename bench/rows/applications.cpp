// The applications' kernels, run by Kiln.
#include <kiln/kiln.hpp>

#include "applications/rows.hpp"

namespace bench {
namespace {

struct Kiln {
  template <class T>
  class Buffer {
   public:
    explicit Buffer(const std::vector<T>& values) : array_(kiln::to_device(values)) {}
    T* data() const { return array_.data(); }
    std::vector<T> values() const { return kiln::to_host(array_); }

   private:
    kiln::Array<T> array_;
  };

  template <auto kernel, class Data>
  static void for_each(int count, const Data& data) {
    kiln::parallel_for(count, [=](int i) { kernel(i, data); });
  }

  template <auto kernel, class Data>
  static double minimum(int count, const Data& data) {
    return kiln::parallel_reduce(count, std::numeric_limits<double>::infinity(), kiln::minimum,
                                 [=](int i) { return kernel(i, data); });
  }
};

const ApplicationRows<Kiln> rows;

}  // namespace
}  // namespace bench
