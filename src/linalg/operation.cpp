#include "linalg/operation.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <optional>
#include <vector>

#include "kernel/describe.hpp"
#include "kiln/kernel/library.hpp"
#include "runtime/queue/recording.hpp"

namespace kiln::detail::linalg {
namespace {

/// Teams that are smaller than this share a group.
constexpr Index smallest_group = 64;

/// The one stride that steps through the matrices of `array` when it is broadcast to `batch`, if there is
/// one.
std::optional<Index> batch_stride(const Operand& array, std::span<const Index> batch) {
  const auto own = static_cast<int>(array.shape.size()) - 2;
  Index stride = 0, count = 1;
  for (int back = 1; back <= static_cast<int>(batch.size()); ++back) {
    const Index extent = batch[batch.size() - back];
    if (extent == 1) continue;
    const Index step = back > own || array.shape[own - back] == 1 ? 0 : array.strides[own - back];
    if (count == 1) stride = step;
    if (step != stride * count) return std::nullopt;
    count *= extent;
  }
  return stride;
}

/// A batch as the arrays of other algorithms are described.
struct Described {
  explicit Described(const Batch& batch)
      : shape{batch.count, batch.rows, batch.columns},
        strides{batch.batch_stride, batch.row_stride, batch.column_stride},
        operand(shape, strides) {
    operand.buffer = batch.buffer;
    operand.data = batch.data;
    operand.element_bytes = static_cast<std::size_t>(batch.element_bytes);
  }
  Described(const Described&) = delete;

  Index shape[3], strides[3];
  Operand operand;
};

ArrangeArguments arrangement(const Batch& from, const Batch& whole, const Copying& how) {
  const Index bands = divide_up(whole.rows, ArrangeArguments::band);
  Written exponents = how.exponents;
  if (how.exponents.columns == 1) exponents.column_stride = 0;
  return {.from = from,
          .to = {},
          .from_rows = how.from_rows,
          .to_rows = how.to_rows,
          .exponents = exponents,
          .items = whole.count * bands * whole.columns,
          .rows = whole.rows,
          .columns = Divisor(whole.columns),
          .bands = Divisor(bands),
          .part = how.part,
          .scaling = how.scaling,
          .conjugate = how.conjugate};
}

runtime::SolverType library_type(const Operation& operation) {
  return static_cast<runtime::SolverType>((operation.kernels().is_complex ? 2 : 0) +
                                          (operation.real_bytes() == 8 ? 1 : 0));
}

}  // namespace

void check_square_matrices(const char* operation, std::span<const Index> shape) {
  if (shape.back() != shape[shape.size() - 2])
    refuse(operation, "the shape is " + describe(shape) + ", and each matrix must be square");
}

void shape_solutions(const char* operation, std::span<const Index> a, std::span<const Index> b,
                     std::span<Index> solutions) {
  if (a[a.size() - 2] != b[b.size() - 2]) {
    refuse(operation,
           "the matrices of shape " + describe(a) + " and the right-hand sides of shape " + describe(b) +
               " differ in their number of rows" +
               (b.size() + 1 == a.size() ? "; for a batch of vectors, pass b.unsqueezed(-1)" : ""));
  }
  const auto batch = solutions.first(solutions.size() - 2);
  broadcast_shapes(operation, batch, 0, a.first(a.size() - 2));
  broadcast_shapes(operation, batch, static_cast<int>(a.size()) - 2, b.first(b.size() - 2));
  solutions[batch.size()] = a.back();
  solutions.back() = b.back();
}

Operation::Operation(const Call& call)
    : call_(call),
      is_serial_(wants_cpu_body(queue())),
      is_recorded_(runtime::recording_for(queue(), name()) != nullptr) {
  for (const Index extent : call.batch) count_ *= extent;
}

Batch Operation::input(const Operand& matrices, std::span<const Index> batch) {
  const std::size_t rank = matrices.shape.size();
  Batch result{matrices.buffer,
               static_cast<std::byte*>(matrices.data),
               static_cast<Index>(matrices.element_bytes),
               1,
               matrices.shape[rank - 2],
               matrices.shape[rank - 1],
               0,
               matrices.strides[rank - 2],
               matrices.strides[rank - 1]};
  if (std::max(result.rows, result.columns) > INT_MAX / 2)
    refuse(name(),
           "the shape is " + describe(matrices.shape) + ", and a matrix's extents must be below 2^30");
  for (const Index extent : batch) result.count *= extent;
  if (result.empty()) return result;
  if (const auto stride = batch_stride(matrices, batch)) {
    result.batch_stride = *stride;
    return result;
  }
  std::vector<Index> shape(batch.begin(), batch.end());
  shape.insert(shape.end(), {result.rows, result.columns});
  Operand copy = matrices;
  Index stride = 1;
  flatten_operands(call_.submission, shape, {&copy, 1}, {&copies_.emplace_back(), 1}, {&stride, 1},
                   *kernels().repacking);
  Batch copied = dense(copy, result.rows, result.columns);
  copied.count = result.count;
  return copied;
}

Batch Operation::broadcast(const Batch& matrices, std::span<const Index> batch) {
  std::vector<Index> shape(batch.begin(), batch.end()), strides(batch.size());
  Index stride = matrices.batch_stride;
  for (std::size_t axis = batch.size(); axis-- > 0; stride *= batch[axis]) strides[axis] = stride;
  shape.insert(shape.end(), {matrices.rows, matrices.columns});
  strides.insert(strides.end(), {matrices.row_stride, matrices.column_stride});
  Operand operand = Described(matrices).operand;
  operand.shape = shape;
  operand.strides = strides;
  return input(operand);
}

Batch Operation::dense(const Operand& array, Index rows, Index columns) {
  call_.submission.footprint().add_destination(*array.buffer, array.elements());
  return {array.buffer,
          static_cast<std::byte*>(array.data),
          static_cast<Index>(array.element_bytes),
          count_,
          rows,
          columns,
          rows * columns,
          columns,
          1};
}

Batch Operation::output(const Operand& matrices) {
  return dense(matrices, matrices.shape[matrices.shape.size() - 2], matrices.shape.back());
}

Batch Operation::allocate(Index count, Index rows, Index columns, Index bytes) {
  if (bytes == 0) bytes = element_bytes();
  const Index shape[] = {count, rows, columns};
  const Buffer& buffer = memory_.emplace_back(
      Buffer::allocate(queue().device(), count_bytes(name(), shape, static_cast<std::size_t>(bytes))));
  const Batch batch{
      &buffer, static_cast<std::byte*>(buffer.data()), bytes, count, rows, columns, rows * columns, columns,
      1};
  call_.submission.footprint().add_destination(buffer, Described(batch).operand.elements());
  return batch;
}

void Operation::clear(const Batch& dense) const {
  const std::byte zeros[16] = {};
  fill_contiguous(queue(), Described(dense).operand, zeros);
}

Batch Operation::marks(Index count, Index columns) {
  const Batch marks = allocate(count, 1, columns, sizeof(int));
  clear(marks);
  return marks;
}

void Operation::copy(const Batch& from, const Batch& to, const Copying& how) const {
  const Batch whole = how.to_rows.data != nullptr ? to.first_rows(how.to_rows.rows) : to;
  if (whole.empty()) return;
  ArrangeArguments arguments = arrangement(from, whole, how);
  arguments.to = to;
  launch(kernels().arrange, &arguments, arguments.items);
}

Batch Operation::measure(const Batch& matrices, bool by_column, Part part) {
  const Batch exponents = marks(matrices.count, by_column ? matrices.columns : 1);
  if (matrices.empty()) return exponents;
  const ArrangeArguments arguments = arrangement(matrices, matrices, {.part = part, .exponents = exponents});
  launch(kernels().arrange, &arguments, arguments.items);
  return exponents;
}

void Operation::subtract_product(const Batch& a, const Batch& b, const Batch& c, Update update) const {
  if (c.empty() || a.empty()) return;
  kernels().subtract_product(call_.submission, Described(a).operand, Described(b).operand,
                             Described(c).operand, update);
}

int Operation::greatest(const Batch& marks) const {
  std::vector<int> all(static_cast<std::size_t>(marks.count));
  copy_to_host(queue(), all.data(), *marks.buffer, 0, all.size() * sizeof(int));
  return std::ranges::max(all);
}

void Operation::report(const Batch& marks, Fault fault, int least) const {
  ReportArguments arguments{marks.first<int>(), marks.count, {}, least, fault};
  if (marks.count == 0) return;
  std::ranges::transform(call_.batch, arguments.extents, [](Index extent) { return Divisor(extent); });
  launch(kernels().report, &arguments, marks.count);
}

void Operation::report_not_finite(const Batch& exponents, Fault fault) const {
  report(exponents, fault, not_finite());
}

void Operation::launch(KernelDescriptor* kernel, const void* arguments, Index items) const {
  if (items == 0) return;
  // Groups of one size spare an OpenCL driver from compiling the kernel again.
  const Index size = std::min(128, kernel_info(queue().device(), *kernel, nullptr).max_group_items);
  detail::launch(queue(), *kernel, arguments, flat_geometry(divide_up(items, size), size), name(),
                 call_.submission.footprint());
}

Index Operation::team_size(Index items) const {
  if (is_serial_) return 1;
  if (items <= smallest_group) return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(items)));
  const Index step = std::max(32, queue().device().capabilities().subgroup_width);
  return divide_up(items, step) * step;
}

bool Operation::fits(KernelDescriptor* kernel, TeamNeeds needs) const {
  const KernelInfo& info = kernel_info(queue().device(), *kernel, nullptr);
  return (is_serial_ || team_size(needs.items) <= info.max_group_items) &&
         needs.local_bytes <= static_cast<Index>(info.max_dynamic_local_bytes);
}

void Operation::launch(KernelDescriptor* kernel, Teams& teams, Index matrices, Index jobs_per_matrix,
                       TeamNeeds needs) const {
  const Index jobs = matrices * jobs_per_matrix;
  if (jobs == 0) return;
  const Index size = team_size(needs.items);
  Index per_group = is_serial_ ? 1 : std::max<Index>(smallest_group / size, 1);
  Index bytes = needs.local_bytes;
  if (per_group > 1) {
    // Teams of one subgroup then reach the same place of their blocks in different banks of local memory.
    constexpr Index bank_bytes = 128;
    bytes += (std::max<Index>(size * element_bytes(), 16) - bytes) & (bank_bytes - 1);
    while (per_group > 1 && !fits(kernel, {size * per_group, bytes * per_group})) per_group /= 2;
    if (per_group == 1) bytes = needs.local_bytes;
  }
  teams = {jobs, Divisor(jobs_per_matrix), SmallDivisor(size), static_cast<int>(per_group),
           static_cast<int>(bytes)};
  Geometry geometry = flat_geometry(divide_up(jobs, per_group), size * per_group);
  geometry.dynamic_local_bytes = static_cast<std::size_t>(bytes * per_group);
  detail::launch(queue(), *kernel, &teams, geometry, name(), call_.submission.footprint());
}

bool Operation::prefers_library(Routine routine, Index count, Index rows, Index columns) const {
  // The libraries count their working memory in 32 bits.
  constexpr Index most_elements = INT_MAX / 8;
  return count * rows * columns != 0 && rows * columns <= most_elements && !is_recorded_ &&
         library_is_faster(queue().device(), routine, count, rows, columns) &&
         runtime::has_solver_library(queue());
}

Operation::LibraryResult Operation::call_library(Routine routine, const Batch& a, const Batch& numbers,
                                                 const Batch& b, const Batch& c) {
  const auto describe = [](const Batch& batch) {
    return runtime::SolverMatrices{batch.data, static_cast<int>(batch.rows), static_cast<int>(batch.columns),
                                   static_cast<int>(std::max(batch.column_stride, batch.rows)),
                                   batch.batch_stride * batch.element_bytes};
  };
  const Batch failed = marks(a.count);
  SolverCall call{routine,     library_type(*this), a.count,           describe(a),
                  describe(b), describe(c),         describe(numbers), failed.first<int>()};
  call.workspace_bytes = runtime::solver_workspace(queue(), call);
  call.workspace = allocate(1, 1, std::max<Index>(static_cast<Index>(call.workspace_bytes), 1), 1).data;
  return {runtime::call_solver_library(queue(), call, call_.submission.footprint()), failed};
}

}  // namespace kiln::detail::linalg
