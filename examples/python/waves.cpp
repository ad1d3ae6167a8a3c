// A Python extension that runs Kiln kernels on NumPy arrays and PyTorch tensors, without copies.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <cmath>
#include <cstdint>
#include <kiln/interop/dlpack.hpp>
#include <kiln/kiln.hpp>
#include <optional>
#include <string>
#include <utility>

namespace nb = nanobind;
using kiln::Index;
using Image = kiln::Array<float, 2>;

namespace {

/// Takes the tensor out of anything that has `__dlpack__`. On a GPU, its owner makes our queue wait for its
/// own.
Image borrow(const nb::object& source) {
  const auto [type, index] = nb::cast<std::pair<int, int>>(source.attr("__dlpack_device__")());
  nb::object stream = nb::none();
  if (type == kDLCUDA || type == kDLROCM) {
    const kiln::Device device = kiln::device((type == kDLCUDA ? "cuda:" : "hip:") + std::to_string(index));
    stream = nb::int_(reinterpret_cast<std::uintptr_t>(device.default_queue().native_handle()));
  }
  const nb::object capsule = source.attr("__dlpack__")(nb::arg("stream") = stream);
  auto* managed = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (managed == nullptr) throw nb::python_error();
  Image image = kiln::from_dlpack<float, 2>(managed);
  PyCapsule_SetName(capsule.ptr(), "used_dltensor");  // the array owns it now
  return image;
}

/// `stream` is the consumer's: -1 asks for no ordering, and None is its default stream.
nb::object lend(const Image& image, std::optional<std::intptr_t> stream) {
  std::optional<kiln::Queue> consumer;
  if (image.device().is_gpu() && stream != -1) {
    consumer = kiln::wrap_queue(reinterpret_cast<void*>(stream.value_or(0)),
                                image.device());  // NOLINT(performance-no-int-to-ptr)
  }
  return nb::steal(PyCapsule_New(kiln::to_dlpack(image, consumer), "dltensor", [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor") == 0) return;  // a consumer has taken it
    auto* managed = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
    managed->deleter(managed);
  }));
}

void add_ripples(const Image& image, float height) {
  const auto ripple = [height](Index y, Index x, auto image) {
    image(y, x) += height * std::cos(std::sqrt(static_cast<float>(y * y + x * x)) / 8);
  };
  kiln::parallel_for(image.shape(), ripple, image);
}

}  // namespace

NB_MODULE(waves, module) {
  nb::class_<Image>(module, "Image")
      .def(
          "__dlpack__",
          [](const Image& image, std::optional<std::intptr_t> stream) { return lend(image, stream); },
          nb::arg("stream") = nb::none())
      .def("__dlpack_device__", [](const Image& image) {
        const DLDevice place = kiln::dlpack_device(image.device());
        return std::pair<int, int>(place.device_type, place.device_id);
      });

  module.def(
      "add_ripples",
      [](const nb::object& target, float height) {
        const Image image = borrow(target);
        add_ripples(image, height);
        kiln::synchronize(image.device());
      },
      "Adds ripples to a float32 matrix, in place.");

  module.def(
      "ripples_like",
      [](const nb::object& model) {
        const Image shape = borrow(model);
        Image image = kiln::zeros<float>(shape.device().default_queue(), shape.shape());
        add_ripples(image, 1);
        return image;
      },
      "A new Image of ripples, with the shape and the device of a float32 matrix.");
}
