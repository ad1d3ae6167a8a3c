// The settings of a whole compile. Those of one kernel are its `KernelOption`s.
#pragma once

#include <string>

#include "kiln/detail/abi/chips.hpp"

namespace kiln::compiler {

struct Options {
  /// NVIDIA GPUs, with commas between. The PTX is for the oldest, and the driver compiles it for any later
  /// one. Volta is the first with a memory model, and with lanes that make progress independently.
  std::string cuda_architectures = "sm_70";
  /// The GPUs that also get machine code, with commas between, and the program that makes it: its path, and
  /// on a second line what tells its versions apart. Both are empty if there is to be none.
  std::string cuda_machine_code;
  std::string cuda_assembler;
  /// With commas between.
  std::string hip_chips = detail::default_hip_chips;
  /// Promises that atomics below system scope touch only device memory. Some AMD chips silently drop their
  /// own atomic instructions on unified and pinned memory, so without it those operations are loops.
  bool hip_device_atomics = false;
  /// Whether devices that lack `double` do it in software.
  bool soft_double = true;
  /// Whether code for the host's processor stays IR, as it must for a sanitizer to see it.
  bool host_ir = false;
  /// Whether to keep the text of the IR, for people to read.
  bool listings = false;
};

}  // namespace kiln::compiler
