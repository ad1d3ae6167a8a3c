// Puts a library's matrix product in its place on a queue.
#include "runtime/libraries/matrix_library.hpp"

#include "runtime/device/device_state.hpp"
#include "runtime/device/driver_call.hpp"
#include "runtime/launch/pointers.hpp"
#include "runtime/queue/ordering.hpp"
#include "runtime/queue/recording.hpp"
#include "runtime/support.hpp"

namespace kiln::detail {

bool multiply_with_library(const Queue& queue, const BlasProduct& product, const Footprint& footprint) {
  using namespace runtime;
  if (flag_setting("KILN_NO_BLAS") || recording_for(queue, "matmul") != nullptr) return false;
  const DriverCall call(queue.device().state());
  MatrixLibrary* const library = matrix_library_for(target_of(queue.device()));
  DeviceDriver& device = *queue.device().state().driver;
  if (library == nullptr || !library->serves(device)) return false;
  const void* const factors[] = {product.a.data, product.b.data};
  const void* const result[] = {product.c.data};
  submit_using(queue, find_uses(queue.device().state(), factors, result, footprint),
               [&](QueueDriver& driver) { library->multiply(device, driver, product); });
  return true;
}

}  // namespace kiln::detail
