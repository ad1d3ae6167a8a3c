// Puts a library's matrix product in its place on a queue.
#include "runtime/libraries/matrix_library.hpp"

#include <array>
#include <cstring>

#include "runtime/device/device_state.hpp"
#include "runtime/device/driver_call.hpp"
#include "runtime/launch/pointers.hpp"
#include "runtime/queue/ordering.hpp"
#include "runtime/queue/recording.hpp"
#include "runtime/support.hpp"

namespace kiln::detail {

using namespace runtime;

namespace {

Repeat repeat_of(BlasProduct product) {
  if (product.type > FactorType::brain_float16) return nullptr;
  const std::size_t bytes = product.type == FactorType::complex128 ? 16
                            : product.type == FactorType::float64 || product.type == FactorType::complex64
                                ? 8
                                : 4;
  std::array<double, 2> alpha{}, beta{};
  std::memcpy(alpha.data(), product.alpha, bytes);
  std::memcpy(beta.data(), product.beta, bytes);
  return [=](const Queue& queue, const Relocation& moved) {
    alignas(16) const std::array factors{alpha, beta};
    BlasProduct again = product;
    again.alpha = factors[0].data();
    again.beta = factors[1].data();
    for (BlasMatrices* matrices : {&again.a, &again.b, &again.c}) matrices->data = moved(matrices->data);
    multiply_with_library(queue, again);
  };
}

}  // namespace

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
  submit_using(
      queue, find_uses(device, factors, result, footprint),
      [&](QueueDriver& driver) { is_taken = library.multiply(*device.driver, driver, product); }, "matmul",
      is_observed() ? repeat_of(product) : nullptr);
  return is_taken;
}

}  // namespace kiln::detail
