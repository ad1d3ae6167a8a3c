// A `Step` from its start to its end.
#pragma once

#include "gradient/recorder.hpp"

namespace kiln::gradient {

/// What a step has declared.
struct StepRecord {
  struct Port {
    /// Null for a constant.
    VariablePointer variable;
    Region region;
    bool is_output;
  };

  std::vector<Port> ports;
  /// With the address of the first element. An empty array has null.
  std::vector<std::pair<std::shared_ptr<Saved>, std::uintptr_t>> kept;
};

class OpenStep {
 public:
  OpenStep(Recorder& recorder, const char* name);
  OpenStep(const OpenStep&) = delete;
  OpenStep& operator=(const OpenStep&) = delete;
  /// Cuts off what the work has made of differentiated data, or written over it, outside the outputs.
  ~OpenStep();

  detail::RawPort input(const Buffer& buffer, Region region);
  detail::RawKept keep(const Buffer& buffer, const detail::Elements& elements);
  detail::RawPort output(const Buffer& buffer, Region region);
  void finish(const detail::Step::Derivative& tangent, detail::Step::Derivative adjoint, bool is_collective);

  /// Follows one operation of its work.
  void admit(const runtime::Request& operation, const runtime::Uses& uses);

 private:
  bool declares(const Variable& variable) const;
  void taint(const VariablePointer& variable, const Area& area);

  Recorder& recorder_;
  const char* name_;
  const detail::Pause pause_;
  StepRecord record_;
  /// The buffer of each output.
  std::vector<Buffer> outputs_;
  /// What the work has read of differentiated data.
  std::vector<VariablePointer> read_;
  /// What it has written that is neither constant nor differentiated.
  std::vector<std::pair<VariablePointer, Area>> tainted_;
};

/// A step whose `work` copies elements, to the same shape.
void differentiate_copy(const char* name, const runtime::BufferElements& to,
                        const runtime::BufferElements& from, const std::function<void()>& work);

}  // namespace kiln::gradient
