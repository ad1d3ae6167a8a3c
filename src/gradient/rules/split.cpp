#include "gradient/rules/split.hpp"

#include <algorithm>
#include <string>

#include "algorithms/layout.hpp"
#include "kiln/gradient/rules/split.hpp"
#include "patterns/split/agreement.hpp"
#include "patterns/split/state.hpp"
#include "runtime/queue/observer.hpp"
#include "runtime/support.hpp"

namespace kiln::detail {
namespace {

/// A box of one part's cells or ghost cells.
struct CellPort {
  RawPort port;
  /// The offset of its first cell in the part's storage, and how many cells it has.
  Index first, count;
};

/// The cells are one input, and each box of ghost cells that an exchange fills is an output.
struct PartPorts {
  CellPort cells;
  std::vector<CellPort> ghosts;
};

CellPort declare(Step& step, const SplitStorage& storage, int part, const CellBox& box, bool is_output) {
  const CellBox& stored = storage.split->parts[part].stored;
  const auto rank = static_cast<std::size_t>(storage.split->decomposition.rank());
  std::vector<Index> shape(rank), strides(rank);
  Index first = 0, stride = 1;
  for (std::size_t axis = rank; axis-- > 0; stride *= stored.end[axis] - stored.begin[axis]) {
    shape[axis] = box.end[axis] - box.begin[axis];
    strides[axis] = stride;
    first += (box.begin[axis] - stored.begin[axis]) * stride;
  }
  const Buffer& buffer = storage.parts[part].cells;
  const Elements elements{static_cast<std::byte*>(buffer.data()) + storage.bytes(first),
                          storage.element.bytes, shape, strides};
  return {is_output ? step.output(buffer, elements, storage.real_bytes)
                    : step.input(buffer, elements, storage.real_bytes),
          first, count_cells(box)};
}

/// Moves the derivatives of ghost cells. Boxes whose derivatives lie in one array share a launch.
void move_ghosts(const Pass& pass, const SplitStorage& mail, std::span<const CellPort> boxes,
                 const Traffic& traffic, void* packed, Packing packing) {
  std::vector<BufferPart> derivatives;
  for (const CellPort& box : boxes) derivatives.push_back(pass.derivative(box.port));
  Index done = 0;
  for (std::size_t k = 0; k < boxes.size();) {
    const std::size_t leader = k;
    Index count = 0;
    for (; k < boxes.size() && derivatives[k].buffer == derivatives[leader].buffer; ++k)
      count += boxes[k].count;
    mail.derivative_packer(traffic.offsets.slice(Slice{done, done + count}), boxes[leader].first,
                           derivatives[leader].data, static_cast<std::byte*>(packed) + mail.bytes(done),
                           packing);
    done += count;
  }
}

/// Calls `work`, and says that it has exchanged the ghost cells.
void record_exchange(SplitStorage& storage, const std::function<void()>& work) {
  const SplitState& split = *storage.split;
  if (!storage.derivative_mail) {
    storage.derivative_mail = std::make_shared<SplitStorage>(
        SplitStorage{storage.split, storage.element, std::vector<SplitStorage::Part>(storage.parts.size()),
                     storage.derivative_packer});
  }
  Step step("exchange_ghosts");
  std::vector<PartPorts> ports;
  ports.reserve(split.parts.size());
  for (int part = 0; part < held_count(split); ++part)
    ports.push_back({declare(step, storage, part, split.parts[part].cells, /*is_output=*/false), {}});
  work();
  for (int part = 0; part < held_count(split); ++part) {
    for (const Border& border : split.decomposition.incoming(split.parts[part].number))
      ports[part].ghosts.push_back(declare(step, storage, part, border.cells, /*is_output=*/true));
  }
  const auto exchange = [mail = storage.derivative_mail, ports = std::move(ports)](bool transposed,
                                                                                   const Pass& pass) {
    const auto move = [&](int part, const Traffic& traffic, void* packed, bool unpack) {
      const Packing packing = !unpack ? Packing::pack : transposed ? Packing::add : Packing::unpack;
      if (unpack != transposed) return move_ghosts(pass, *mail, ports[part].ghosts, traffic, packed, packing);
      const CellPort& cells = ports[part].cells;
      mail->derivative_packer(traffic.offsets, cells.first, pass.derivative(cells.port).data, packed,
                              packing);
    };
    exchange_with(mail, move, transposed);
  };
  step.finish(std::bind_front(exchange, false), std::bind_front(exchange, true),
              join_processes(storage.split) ? Step::collective : Step::local);
}

}  // namespace

void set_derivative_packer(SplitStorage& storage, DerivativePacker packer, std::size_t real_bytes) {
  storage.derivative_packer = packer;
  storage.real_bytes = real_bytes;
}

void exchange_with_derivatives(const std::shared_ptr<SplitStorage>& storage, Packer packer) {
  record_exchange(*storage, [&] {
    GhostExchange exchange;
    exchange.start(storage, packer);
    exchange.finish();
  });
}

bool join_processes(const std::shared_ptr<SplitState>& split) {
  if (!split->network) return false;
  if (!differentiated_split()) differentiated_split() = split;
  return true;
}

}  // namespace kiln::detail

namespace kiln::gradient {

Ranks::End::End(const detail::TapeArray& array)
    : buffer(*array.buffer),
      data(array.elements.data),
      element_bytes(array.elements.element_bytes),
      real_bytes(array.real_bytes),
      shape(array.elements.shape.begin(), array.elements.shape.end()),
      strides(array.elements.strides.begin(), array.elements.strides.end()),
      is_split(!detail::storages_holding(buffer).empty()) {}

bool Ranks::add_argument(const detail::TapeArray& argument) {
  // The newest is the handle that the function's arguments were listed through.
  const auto holders = detail::storages_holding(*argument.buffer);
  if (!holders.empty() && holders.back()->derivative_packer != nullptr &&
      std::ranges::count(storages_, holders.back()) == 0)
    storages_.push_back(holders.back());
  return arguments_.emplace_back(argument).is_split;
}

void Ranks::add_result(const detail::TapeArray& result) { results_.emplace_back(result); }

void Ranks::record(const char* name, const std::function<void()>& call) {
  struct Scope {
    ~Scope() { detail::differentiated_split() = std::move(outer); }
    std::shared_ptr<detail::SplitState> outer = std::exchange(detail::differentiated_split(), nullptr);
  } const scope;
  for (const auto& storage : std::exchange(storages_, {})) detail::record_exchange(*storage, [] {});
  call();
  split_ = detail::differentiated_split();
  if (split_) {
    require_equal(name, "argument", arguments_);
    require_equal(name, "result", results_);
  }
  for (auto* ends : {&arguments_, &results_}) {
    for (End& end : *ends) end.buffer = {};
  }
}

void Ranks::require_equal(const char* name, const char* what, std::span<const End> ends) const {
  const detail::Pause pause;
  std::uint64_t digest = 0;
  for (const End& end : ends) {
    if (end.is_split) continue;
    std::string bytes(end.buffer.bytes(), '\0');
    detail::copy_to_host(end.buffer.device().default_queue(), bytes.data(), end.buffer, 0, bytes.size());
    const auto digest_from = [&](const auto& self, std::size_t axis, std::ptrdiff_t offset) -> void {
      if (axis == end.shape.size()) {
        digest = detail::digest_of({bytes.data() + offset, end.element_bytes}, digest + 1);
        return;
      }
      for (Index i = 0; i < end.shape[axis]; ++i)
        self(self, axis + 1, offset + i * end.strides[axis] * static_cast<Index>(end.element_bytes));
    };
    digest_from(digest_from, 0,
                static_cast<const std::byte*>(end.data) - static_cast<const std::byte*>(end.buffer.data()));
  }
  struct Verdict {
    std::uint64_t digest, differs;
  } verdict{digest, 0};
  const auto compare = [](const void* /*op*/, const void* earlier, void* later) {
    const auto first = detail::from_bytes<Verdict>(earlier), second = detail::from_bytes<Verdict>(later);
    detail::to_bytes(later,
                     Verdict{first.digest, first.differs | second.differs | (first.digest ^ second.digest)});
  };
  split_->agree_on(name, runtime::concat(ends.size(), " arrays as its ", what, "s"));
  split_->communicate([&] { split_->network->combine_all(&verdict, {sizeof verdict, compare, nullptr}); });
  if (verdict.differs == 0) return;
  runtime::fail(name, ": an Array among the function's ", what,
                "s differs between the ranks, so the gradient would depend on their number; hold it in a "
                "SplitArray, or add the ranks' shares with kiln::sum_over_ranks");
}

bool Ranks::is_seeded(std::size_t result) const {
  return !split_ || results_[result].is_split || detail::is_process(*split_, 0);
}

void Ranks::complete(std::span<const detail::BufferPart> adjoints) const {
  for (std::size_t k = 0; split_ && k < arguments_.size(); ++k) {
    const End& end = arguments_[k];
    if (end.is_split) continue;
    if (end.real_bytes != sizeof(float) && end.real_bytes != sizeof(double))
      runtime::fail("a gradient over several ranks takes Arrays of floats, doubles or complex numbers");
    detail::Operand adjoint(end.shape, end.strides);
    adjoint.buffer = &adjoints[k].buffer;
    adjoint.data = adjoints[k].data;
    adjoint.element_bytes = end.element_bytes;
    detail::add_across_processes("a gradient", *split_,
                                 end.real_bytes == sizeof(float) ? detail::element_type_of<float>()
                                                                 : detail::element_type_of<double>(),
                                 adjoint);
  }
}

}  // namespace kiln::gradient
