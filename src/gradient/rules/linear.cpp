// The host's part of the rules of copies, expressions and sums.
#include "kiln/gradient/rules/linear.hpp"

#include <algorithm>
#include <deque>
#include <memory>
#include <vector>

#include "algorithms/layout.hpp"
#include "algorithms/space.hpp"

namespace kiln::detail {
namespace {

using Extents = std::vector<Index>;

bool has(OperandSet set, std::size_t operand) { return (set >> operand & 1) != 0; }

bool is_array_operand(const Operand& operand) { return operand.buffer != nullptr && *operand.buffer; }

const Queue& queue_of(const Operand& operand) { return operand.buffer->device().default_queue(); }

/// The stride along an axis of `shape`, to which the operand is broadcast.
Index stride_in(const Operand& operand, std::span<const Index> shape, std::size_t axis) {
  return shape[axis] == 1 ? 0 : stride_along(operand, axis, shape.size());
}

/// A bit for each axis of `shape` along which the operand repeats its elements.
std::uint32_t broadcast_axes(const Operand& operand, std::span<const Index> shape) {
  std::uint32_t axes = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && stride_in(operand, shape, axis) == 0) axes |= 1U << axis;
  }
  return axes;
}

void move(const char* operation, const Queue& queue, CopyFunction function, const Operand& to,
          const Operand& from, bool reads_destination = false) {
  Submission submission(operation, &queue);
  use_operands(submission, {&from, 1});
  if (reads_destination) use_operands(submission, {&to, 1});
  use_destination(submission, to);
  function(submission, to, from);
}

/// The memory that a step finds or makes while it runs.
class Holdings {
 public:
  explicit Holdings(Device device) : device_(device) {}

  Operand at(const BufferPart& part, Operand layout) {
    layout.buffer = &buffers_.emplace_back(part.buffer);
    layout.data = part.data;
    return layout;
  }

  Operand dense(const Operand& layout, std::span<const Index> shape) {
    return rooms_.emplace_back().allocate(device_, layout, shape);
  }

 private:
  Device device_;
  std::deque<Buffer> buffers_;
  std::deque<StandIn> rooms_;
};

/// An operand of a step. It holds no memory.
struct Declared {
  explicit Declared(const Operand& operand)
      : element_bytes(operand.element_bytes),
        shape(operand.shape.begin(), operand.shape.end()),
        strides(operand.strides.begin(), operand.strides.end()) {}

  Operand layout() const {
    Operand operand(shape, strides);
    operand.element_bytes = element_bytes;
    return operand;
  }

  std::size_t element_bytes;
  Extents shape, strides;
  RawPort port;
  RawKept kept;
};

class FormulaStep {
 public:
  /// Declares the operands, and keeps those that the slopes read.
  FormulaStep(const char* operation, const ErasedChainRule& rule, std::span<const Index> shape,
              std::span<const Operand> operands, const Operand& result, Step& step)
      : operation_(operation),
        rule_(rule),
        device_(result.buffer->device()),
        shape_(shape.begin(), shape.end()),
        operands_(operands.begin(), operands.end()),
        result_(result),
        sums_(broadcast_axes(result, shape) != 0) {
    std::vector<Operand> direct;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      const Operand& operand = operands[k];
      if (!is_array_operand(operand)) continue;
      operands_[k].port = step.input(*operand.buffer, operand.elements(),
                                     has(rule.varying, k) ? rule.movers[k]->real_bytes : 0);
      if (!has(rule.varying, k) || !operands_[k].port.is_active()) continue;
      active_ |= OperandSet{1} << k;
      if (broadcast_axes(operand, shape) != 0 || overlaps_elsewhere(operand, direct)) {
        contended_ |= OperandSet{1} << k;
      } else {
        direct.push_back(operand);
      }
    }
    kept_ = rule.needs(active_, false);
    for (std::size_t k = 0; k < operands.size(); ++k) {
      if (has(kept_, k)) operands_[k].kept = step.keep(*operands[k].buffer, operands[k].elements());
    }
  }

  void set_result(RawPort port) { result_.port = port; }

  void push(Pass& pass) const {
    Holdings held(device_);
    std::vector<Operand> streams = values(pass, held);
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      if (has(active_, k)) streams[operands_.size() + k] = derivative(pass, held, operands_[k]);
    }
    const Operand result = derivative(pass, held, result_);
    streams.back() = sums_ ? held.dense(result, shape_) : result;
    rule_.launch(operation_, shape_, streams, {false, kept_, active_, 0});
    if (sums_)
      accumulate(operation_, *rule_.movers[operands_.size()], result, streams.back(), /*replaces=*/true);
  }

  void pull(Pass& pass) const {
    if (active_ == 0 || pass.is_zero(result_.port)) return;
    Holdings held(device_);
    std::vector<Operand> streams = values(pass, held);
    streams.back() = derivative(pass, held, result_);
    const std::span<Operand> shares = std::span(streams).subspan(operands_.size());
    OperandSet replaced = contended_;
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      if (has(contended_, k)) {
        shares[k] = held.dense(operands_[k].layout(), shape_);
      } else if (has(active_, k)) {
        if (pass.replace(operands_[k].port)) replaced |= OperandSet{1} << k;
        shares[k] = derivative(pass, held, operands_[k]);
      }
    }
    rule_.launch(operation_, shape_, streams, {true, kept_, active_, replaced});
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      if (!has(contended_, k)) continue;
      const bool replaces = pass.replace(operands_[k].port);
      accumulate(operation_, *rule_.movers[k], derivative(pass, held, operands_[k]), shares[k], replaces);
    }
  }

 private:
  static Operand derivative(Pass& pass, Holdings& held, const Declared& operand) {
    return held.at(pass.derivative(operand.port), operand.layout());
  }

  /// The streams, with only the values filled in.
  std::vector<Operand> values(Pass& pass, Holdings& held) const {
    std::vector<Operand> streams(2 * operands_.size() + 1);
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      const Declared& operand = operands_[k];
      if (has(kept_, k)) streams[k] = held.at(pass.value(operand.kept), operand.layout());
      if (const bool is_coordinate = operand.element_bytes == 0; is_coordinate) streams[k] = operand.layout();
    }
    return streams;
  }

  const char* operation_;
  ErasedChainRule rule_;
  Device device_;
  Extents shape_;
  std::vector<Declared> operands_;
  Declared result_;
  bool sums_;
  OperandSet active_ = 0, kept_ = 0;
  /// Several iterations would add to one adjoint of these, so their shares go to arrays of their own first.
  OperandSet contended_ = 0;
};

}  // namespace

bool overlaps_elsewhere(const Operand& target, std::span<const Operand> sources) {
  return std::ranges::any_of(sources, [&](const Operand& source) {
    const std::size_t rank = std::max(target.shape.size(), source.shape.size());
    bool is_same = target.data == source.data && target.element_bytes == source.element_bytes;
    for (std::size_t axis = 0; axis < rank; ++axis)
      is_same = is_same && stride_along(target, axis, rank) == stride_along(source, axis, rank);
    return !is_same && overlaps(target, {&source, 1});
  });
}

bool any_differentiated(std::span<const Operand> operands) {
  return std::ranges::any_of(operands, [](const Operand& operand) {
    return is_array_operand(operand) && is_differentiated(*operand.buffer, operand.elements());
  });
}

void accumulate(const char* operation, const Movers& movers, const Operand& to, const Operand& from,
                bool replaces) {
  if (count_of(from) == 0) return;
  const Queue& queue = queue_of(to);
  const std::uint32_t axes = broadcast_axes(to, from.shape);
  Extents shape, strides;
  for (std::size_t axis = 0; axis < from.shape.size(); ++axis) {
    if (has(axes, axis)) continue;
    shape.push_back(from.shape[axis]);
    strides.push_back(from.shape[axis] == 1 ? 1 : stride_in(to, from.shape, axis));
  }
  Operand target = to;
  target.shape = shape;
  target.strides = strides;
  if (axes == 0) return move(operation, queue, replaces ? movers.copy : movers.add, target, from, !replaces);

  StandIn room;
  const Operand sums = replaces ? target : room.allocate(queue.device(), to, shape);
  Submission submission(operation, &queue);
  use_operands(submission, {&from, 1});
  use_destination(submission, sums);
  movers.sum(submission, sums.data, sums.strides, from, axes);
  if (!replaces) move(operation, queue, movers.add, target, sums, /*reads_destination=*/true);
}

void copy_with_derivatives(const char* operation, const Queue& queue, const Movers& movers, const Operand& to,
                           const Operand& from) {
  Step step(operation);
  Declared source(from), target(to);
  source.port = step.input(*from.buffer, from.elements(), movers.real_bytes);
  move(operation, queue, movers.copy, to, from);
  target.port = step.output(*to.buffer, to.elements(), movers.real_bytes);
  step.finish(
      [=, &movers, device = queue.device()](Pass& pass) {
        Holdings held(device);
        const Operand tangents = held.at(pass.derivative(source.port), source.layout());
        move(operation, device.default_queue(), movers.copy,
             held.at(pass.derivative(target.port), target.layout()), tangents);
      },
      [=, &movers, device = queue.device()](Pass& pass) {
        if (pass.is_zero(target.port)) return;
        Holdings held(device);
        const Operand adjoints = held.at(pass.derivative(target.port), target.layout());
        const bool replaces = pass.replace(source.port);
        accumulate(operation, movers, held.at(pass.derivative(source.port), source.layout()), adjoints,
                   replaces);
      });
}

void differentiate_formula(const char* operation, const ErasedChainRule& rule, std::span<const Index> shape,
                           std::span<const Operand> operands, const Operand& result,
                           const std::function<void()>& work) {
  Step step(operation);
  const auto formula = std::make_shared<FormulaStep>(operation, rule, shape, operands, result, step);
  if (work) work();
  formula->set_result(
      step.output(*result.buffer, result.elements(), rule.movers[operands.size()]->real_bytes));
  step.finish([formula](Pass& pass) { formula->push(pass); }, [formula](Pass& pass) { formula->pull(pass); });
}

void lay_out_streams(Submission& submission, std::span<const Index> shape, std::span<const Operand> streams,
                     bool transposed, void** data, std::span<Index> extents, Index* strides) {
  const std::size_t count = streams.size(), result = count - 1;
  for (std::size_t k = 0; k < count; ++k) {
    if (!is_array_operand(streams[k])) continue;
    use_operands(submission, streams.subspan(k, 1));
    if (k >= result / 2 && transposed == (k != result)) use_destination(submission, streams[k]);
  }

  // A stream that is not there shadows a derivative that is written. Vector code touches it under an empty
  // mask, which on some processors is a hundred times slower at an address that is not mapped.
  std::size_t written = transposed ? result / 2 : result;
  while (!is_array_operand(streams[written])) ++written;
  const auto stream = [&](std::size_t k) -> const Operand& {
    return streams[is_array_operand(streams[k]) || !streams[k].shape.empty() ? k : written];
  };
  for (std::size_t k = 0; k < count; ++k) data[k] = stream(k).data;

  std::ranges::fill(extents, 1);
  std::fill_n(strides, count * extents.size(), 1);
  std::size_t level = extents.size();
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    bool merges = level < extents.size();
    for (std::size_t k = 0; merges && k < count; ++k)
      merges = stride_in(stream(k), shape, axis) == strides[level * count + k] * extents[level];
    if (!merges) {
      --level;
      for (std::size_t k = 0; k < count; ++k) strides[level * count + k] = stride_in(stream(k), shape, axis);
    }
    extents[level] *= shape[axis];
  }
}

}  // namespace kiln::detail
