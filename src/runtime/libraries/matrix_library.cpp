// Puts a library's matrix product in its place on a queue.
#include "runtime/libraries/matrix_library.hpp"

#include "runtime/device/device_state.hpp"
#include "runtime/device/driver_call.hpp"
#include "runtime/launch/pointers.hpp"
#include "runtime/queue/ordering.hpp"
#include "runtime/queue/recording.hpp"
#include "runtime/support.hpp"

namespace kiln::detail {

using namespace runtime;

bool has_matrix_library(const Queue& queue) {
  if (flag_setting("KILN_NO_BLAS") || recording_for(queue, "matmul") != nullptr) return false;
  const DriverCall call(queue.device().state());
  MatrixLibrary* const library = matrix_library_for(target_of(queue.device()));
  return library != nullptr && library->serves(*queue.device().state().driver);
}

bool multiply_with_library(const Queue& queue, const BlasProduct& product, const Footprint& footprint) {
  if (!has_matrix_library(queue)) return false;
  DeviceState& device = queue.device().state();
  const DriverCall call(device);
  MatrixLibrary& library = *matrix_library_for(target_of(queue.device()));
  const void* const factors[] = {product.a.data, product.b.data};
  const void* const result[] = {product.c.data};
  bool is_taken = false;
  submit_using(queue, find_uses(device, factors, result, footprint),
               [&](QueueDriver& driver) { is_taken = library.multiply(*device.driver, driver, product); });
  return is_taken;
}

}  // namespace kiln::detail
