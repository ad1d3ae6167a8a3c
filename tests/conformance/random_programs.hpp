// Random programs of launches, array operations, slices, drops and graphs over several queues, with no
// events. Each is run as written, and again on one queue with a wait after every step and calls in place of
// graphs.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <random>
#include <vector>

#include "kiln/kiln.hpp"

namespace conformance {

using Matrix = kiln::Array<unsigned, 2>;

/// Something to do to `to` with `from`, which has the same shape. `number` varies it.
struct Operation {
  std::function<void(const kiln::Queue&, const Matrix& to, const Matrix& from, unsigned number)> run;
  /// Whether the two may be parts of one array, and whether they may have gaps.
  bool allows_overlap = false, allows_gaps = true;
};

class RandomProgram {
 public:
  RandomProgram(unsigned seed, const std::vector<Operation>& operations, bool is_serial)
      : random_(seed), operations_(operations), is_serial_(is_serial) {
    kiln::seed(seed);
  }

  /// All that the program reads back, ending with every array.
  std::vector<unsigned> run() {
    for (Matrix& array : arrays_) array = kiln::full(queue(), kiln::Shape<2>{side, side}, below(100));
    for (int steps = 0; steps < 40; ++steps) {
      step();
      if (is_serial_) kiln::synchronize();
    }
    for (const Matrix& array : arrays_) read(array);
    return seen_;
  }

 private:
  using Action = std::function<void(const kiln::Queue&)>;
  static constexpr kiln::Index side = 8;

  struct Captured {
    kiln::Queue queue;
    /// The program's own number for that queue, which the serial run shares.
    unsigned queue_name;
    Action replay;
  };

  unsigned below(std::size_t count) { return static_cast<unsigned>(random_() % count); }

  /// The first is the default queue.
  kiln::Queue queue(unsigned which) {
    if (is_serial_ || which == 0) return kiln::current_device().default_queue();
    if (!queues_[which]) queues_[which].emplace();
    return *queues_[which];
  }
  kiln::Queue queue() { return queue(below(queues_.size())); }

  void step() {
    const unsigned choice = below(20);
    if (choice < 10) {
      const Action action = choose_action();
      action(queue());
    } else if (choice < 12) {
      const Matrix source = arrays_[below(arrays_.size())];
      const kiln::Queue on = queue();
      arrays_[below(arrays_.size())] = kiln::copy(on, source);
    } else if (choice < 13) {
      read(part(arrays_[below(arrays_.size())], 2, side, false));
    } else if (choice < 15) {
      capture();
    } else if (choice < 18 && !graphs_.empty()) {
      const Captured& graph = graphs_[below(graphs_.size())];
      graph.replay(graph.queue);
    } else if (choice < 19 && !graphs_.empty()) {
      graphs_.erase(graphs_.begin() + below(graphs_.size()));
    } else if (const unsigned which = below(queues_.size()); which != 0) {
      queues_[which].reset();
      queue_names_[which] += queues_.size();
    }
  }

  void read(const Matrix& array) {
    const std::vector<unsigned> values = kiln::to_host(queue(), array);
    seen_.insert(seen_.end(), values.begin(), values.end());
  }

  kiln::Slice slice(kiln::Index length, bool allows_gaps) {
    const kiln::Index step = allows_gaps && 2 * length <= side ? 1 + below(2) : 1;
    const kiln::Index first = below(side - (length - 1) * step);
    return {first, first + (length - 1) * step + 1, step};
  }

  Matrix part(const Matrix& array, kiln::Index rows, kiln::Index columns, bool allows_gaps) {
    const Matrix source = allows_gaps && below(4) == 0 ? array.transposed() : array;
    const kiln::Slice along_rows = slice(rows, allows_gaps);
    const Matrix chosen = source.slice(along_rows, slice(columns, allows_gaps));
    return allows_gaps && below(4) == 0 ? chosen.reversed(0) : chosen;
  }

  Action choose_action() {
    const Operation& operation = operations_[below(operations_.size())];
    const kiln::Index rows = 1 + below(side);
    const kiln::Index columns = operation.allows_gaps ? 1 + below(side) : side;
    const std::size_t target = below(arrays_.size());
    const std::size_t others = arrays_.size() - (operation.allows_overlap ? 0 : 1);
    const std::size_t source = (target + 1 + below(others)) % arrays_.size();
    const Matrix to = part(arrays_[target], rows, columns, operation.allows_gaps);
    const Matrix from = part(arrays_[source], rows, columns, operation.allows_gaps);
    const unsigned number = below(1000);
    if (below(4) != 0) return [=](const kiln::Queue& on) { operation.run(on, to, from, number); };
    return [=](const kiln::Queue& on) {
      const Matrix temporary = kiln::full(on, to.shape(), number);
      operation.run(on, temporary, from, number);
      operation.run(on, to, temporary, number);
    };
  }

  void capture() {
    const unsigned which = below(queues_.size());
    std::vector<Action> actions;
    for (unsigned count = 1 + below(4); count > 0; --count) {
      const Captured* inner = graphs_.empty() ? nullptr : &graphs_[below(graphs_.size())];
      const bool nests = inner != nullptr && inner->queue_name == queue_names_[which];
      actions.push_back(nests ? inner->replay : choose_action());
    }
    Action all = [actions](const kiln::Queue& on) {
      for (const Action& action : actions) action(on);
    };
    const kiln::Queue on = queue(which);
    // From here on only the graph holds the arrays that the program drops.
    if (!is_serial_)
      all = [graph = kiln::capture(on, [&] { all(on); })](const kiln::Queue&) { graph.replay(); };
    graphs_.push_back({on, queue_names_[which], all});
  }

  std::mt19937 random_;
  const std::vector<Operation>& operations_;
  bool is_serial_;
  std::array<Matrix, 4> arrays_;
  std::array<std::optional<kiln::Queue>, 4> queues_;
  std::array<unsigned, 4> queue_names_ = {0, 1, 2, 3};
  std::vector<Captured> graphs_;
  std::vector<unsigned> seen_;
};

/// The seeds, from `first` up to `last`, of the programs that differ from their serial runs.
inline std::vector<unsigned> programs_that_differ(unsigned first, unsigned last,
                                                  const std::vector<Operation>& operations) {
  std::vector<unsigned> seeds;
  for (unsigned seed = first; seed < last; ++seed) {
    const std::vector<unsigned> found = RandomProgram(seed, operations, false).run();
    if (found != RandomProgram(seed, operations, true).run()) seeds.push_back(seed);
  }
  return seeds;
}

}  // namespace conformance
