// A transform along one axis, as the bodies for each kind of device are given it.
#pragma once

#include "fft/recipe.hpp"
#include "kiln/fft/detail/transform.hpp"

namespace kiln::detail::fourier {

struct Step {
  LineTransform line;
  /// Whether the input is conjugated first, and the result last. That turns a forward transform into an
  /// inverse.
  bool conjugates;
  double scale;
  int axis;
  /// Along `axis` its extent is from 1 to `line.inputs()`, and zeros follow. The result has its other
  /// extents.
  Input input;
  Operand result;
  /// Whether each line of the result may lie where that line of the input does.
  bool is_in_place;

  /// For `scaled`. A `fold` gives twice its result.
  template <class T>
  Phasor<T> scales(Finishing finishing) const {
    const auto factor = static_cast<T>(finishing == Finishing::folded ? scale / 2 : scale);
    return {factor, conjugates ? -factor : factor};
  }
};

/// The operand whose layout matters most: the largest.
const Operand& leading_operand(const Input& input);

template <class T>
void run_on_cpu(const Submission& submission, const Step& step);
template <class T>
void run_on_gpu(const Submission& submission, const Step& step, const Kernels& kernels);
/// Multiplies a dense array of complex numbers.
template <class T>
void scale_on_gpu(const Submission& submission, const Operand& array, double scale, const Kernels& kernels);

/// Queues the whole transform, with no scaling, if the device has a library that should be faster than the
/// steps even where it `is_scaled` afterwards.
bool run_in_library(const Submission& submission, const Transform& transform, const Input& input,
                    const Operand& result, bool is_scaled);

}  // namespace kiln::detail::fourier
