// The way of every transform from its options to libkiln, which plans it and runs it with the kernels that
// are named here: one for arrays of each precision, and one more for each type of expression.
#pragma once

#include <complex>

#include "kiln/arrays/detail/axes.hpp"
#include "kiln/fft/detail/gpu.hpp"
#include "kiln/fft/options.hpp"

namespace kiln::detail {

enum class TransformKind : std::uint8_t { complex, from_real, to_real, cosine };
enum class TransformDirection : bool { forward, inverse };

/// One call, with its defaults filled in.
struct Transform {
  TransformKind kind;
  TransformDirection direction;
  FftNorm norm;
  /// As the caller named it: the inverse of type 2 has a 2 here.
  int cosine_type;
  /// The axes, counted from the first. A real transform halves the last of them.
  int count = 0;
  int axes[max_rank] = {};
  /// Along each of those; for a real transform, on its real side.
  Index lengths[max_rank] = {};
};

namespace fourier {

/// The kernel that reads an expression, with the parts of its closure for the host to fill in.
struct Fused {
  KernelDescriptor* kernel;
  void* closure;
  /// On the CPU it is a map, whose closure starts with these.
  std::span<BlockOperand> blocks;
  /// Elsewhere it is a `TileKernel`, whose closure starts with a `Pass`.
  const LineNestToFill* lines;
  Index* steps;
};

struct Input {
  /// One array of the transform's own precision, unless they are read through `fused`.
  std::span<const Operand> operands;
  std::span<const Index> shape;
  bool is_complex;
  const Fused* fused = nullptr;
};

struct Kernels {
  KernelDescriptor &tiles, &finishing, &repacking;
};

#pragma GCC visibility push(default)

/// Gives `transform` its axes and lengths, of which either may be empty, and turns the input's `shape` into
/// that of the result. Throws if they do not fit.
void complete(const char* operation, Transform& transform, std::span<const Index> axes,
              std::span<const Index> lengths, std::span<Index> shape);

/// `result` has the shape that `complete` gave.
void run(Submission& submission, const Transform& transform, const Input& input, const Operand& result,
         const Kernels& kernels);

#pragma GCC visibility pop

}  // namespace fourier

inline namespace KILN_DETAIL_MODE {

/// Every transform comes through here.
template <class Out, int Rank, class E>
void write_transform(Submission& submission, const Transform& transform, const Array<Out, Rank>& result,
                     const E& source) {
  using T = Real<Out>;
  using Value = std::conditional_t<Complex<ValueOf<E>>, std::complex<T>, T>;
  if (by_rule<Operation::transform>(submission, std::type_identity<std::complex<T>>{}, transform, result,
                                    source))
    return;
  const auto operands = detail::operands_of(source);
  const Shape<Rank> shape = source.shape();
  const auto run = [&](const fourier::Fused* fused) {
    fourier::run(submission, transform, {operands, shape, Complex<Value>, fused}, result,
                 {fourier::tile_kernel<T, fourier::ArraySource<T>>(submission.queue().device()),
                  descriptor<fourier::FinishingKernel<T>, gpu_body>, repacking_kernel<T>()});
  };
  if constexpr (std::same_as<E, Array<Value, Rank>>) {
    run(nullptr);
  } else if (wants_cpu_body(submission.queue())) {
    using Body = CpuMap<Value, FormulaOf<E>>;
    Body body{{}, detail::formula_of(source)};
    Body::Parts::list(body.blocks.operands);
    const fourier::Fused fused{&descriptor<Body, cpu_body>, &body, body.blocks.operands, nullptr, nullptr};
    run(&fused);
  } else {
    using Source = fourier::FormulaSource<T, FormulaOf<E>>;
    fourier::TileArguments<T, Source> body{{}, {{detail::formula_of(source), operands}}};
    const fourier::LineNestToFill lines = body.lines.to_fill();
    const fourier::Fused fused{
        &fourier::tile_kernel<T, Source>(submission.queue().device()), &body, {}, &lines, body.steps.of};
    run(&fused);
  }
}

/// `accepted` are the options that say which axes and lengths it has.
template <TransformKind kind, unsigned accepted, class E, class... O>
auto transform_with(const char* operation, TransformDirection direction, const E& source,
                    std::span<const Index> axes, std::span<const Index> lengths, const O&... options) {
  using Given = ValueOf<E>;
  using T = Computed<Inexact<Real<Given>>>;
  constexpr bool is_cosine = kind == TransformKind::cosine;
  using Out = std::conditional_t<is_cosine || kind == TransformKind::to_real, T, std::complex<T>>;
  Require<(E::rank > 0), "kiln: a transform needs an axis"> has_axes;
  Require<std::same_as<T, float> || std::same_as<T, double>,
          "kiln: a transform takes real or complex numbers that are no wider than doubles">
      numbers;
  Require<!(Complex<Given> && kind == TransformKind::from_real),
          "kiln: rfft and rfftn take real numbers. For complex ones, use fft or fftn">
      real_input;
  Require<!(Complex<Given> && is_cosine),
          "kiln: a cosine transform takes real numbers. Transform real(a) and imag(a) apart">
      real_cosines;
  auto submission =
      detail::submit<accepted | option::into | option::fft_norm | (is_cosine ? option::dct_type : 0)>(
          operation, options...);
  detail::use(submission, source);

  Transform transform{kind, direction, option::find<option::fft_norm>(options..., FftNorm::backward),
                      option::find<option::dct_type>(options..., DctType{2}).number};
  Shape<E::rank> shape = source.shape();
  fourier::complete(operation, transform, axes, lengths, shape);
  auto result = detail::result_among<Out>(submission, shape, options...);
  Require<std::same_as<ValueOf<decltype(result)>, Out>,
          "kiln: the array in into(..) needs the elements of the result: of the input's precision, and "
          "complex unless they come from irfft, irfftn or a cosine transform">
      same_type;
  detail::write_transform(submission, transform, result, source);
  return result;
}

template <TransformKind kind, class E, class... O>
auto transform_along_one(const char* operation, TransformDirection direction, const E& source,
                         const O&... options) {
  Require<((!Number<O> || Integer<O>) && ...), "kiln: the length of a transform is a whole number"> whole;
  const Index axis = option::find<option::axis>(options..., Axis{-1}).index;
  const auto length = static_cast<Index>(option::find<option::number>(options..., 0));
  return detail::transform_with<kind, option::axis | option::number>(
      operation, direction, source, {&axis, 1}, {&length, std::size_t{option::count<option::number, O...>}},
      options...);
}

template <TransformKind kind, class E, class... O>
auto transform_along_several(const char* operation, TransformDirection direction, const E& source,
                             const FftLengths& lengths, const O&... options) {
  constexpr unsigned kinds = option::axis | option::axes;
  Require<(!std::same_as<O, Axes<0>> && ...), "kiln: a transform needs an axis"> has_axes;
  const auto axes = detail::axes_of(option::find<kinds>(options..., Axes<0>()));
  return detail::transform_with<kind, kinds>(operation, direction, source, axes, lengths.values(),
                                             options...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
