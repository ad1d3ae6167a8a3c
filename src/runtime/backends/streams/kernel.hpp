// A kernel loaded into a stream-based driver.
#pragma once

#include <atomic>
#include <string>

#include "runtime/backends/streams/device.hpp"

namespace kiln::runtime::streams {

/// Its device is current in every call.
class StreamKernel final : public KernelDriver {
 public:
  StreamKernel(StreamDevice& device, const KernelDescriptor& descriptor, const Image& image);

  void launch(const Launch& launch, Stream stream);

 private:
  /// False if the driver will not have it, as one that is older than the assembler may not.
  bool load_machine_code(std::string code, const char* symbol);
  void load_image(const Image& image, const char* symbol);
  int attribute(FunctionAttribute which) const;
  void suggest_group(const KernelDescriptor& descriptor);
  void allow_all_local_memory();

  StreamDevice& device_;
  /// A driver may read the image long after loading it.
  std::string code_;
  Owned<Module> module_;
  Function function_ = nullptr;
  /// What each launch adds to its dynamic local memory, for the `Local`s.
  std::size_t added_local_bytes_;
  /// The dynamic local memory that a launch can have without asking.
  std::atomic<std::size_t> allowed_local_bytes_ = 0;
};

}  // namespace kiln::runtime::streams
