// Where the threads of a launch run, and where the pages of large arrays lie, on a machine with several NUMA
// nodes.
//
// Each thread has a contiguous share of a launch, and the threads of a node have neighbouring shares. So each
// node gets the same part of every large array. By default a worker is held to its node but not to one
// processor, which leaves the system free to make room for other processes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace kiln::runtime::cpu {

/// The values of KILN_CPU_PIN.
enum class Pinning : std::uint8_t { none, nodes, processors };

struct Processor {
  int node;
  /// The same for the hardware threads of one core.
  int core;
  int number;

  auto operator<=>(const Processor&) const = default;
};

/// What one thread is held to.
struct Seat {
  int node;
  std::vector<int> processors;

  bool operator==(const Seat&) const = default;
};

/// A seat for each thread, with those of a node next to each other; or none, if threads are best left free.
/// `job` is sorted.
inline std::vector<Seat> assign_seats(std::span<const Processor> job, std::size_t threads, Pinning pinning) {
  if (pinning == Pinning::none || job.empty()) return {};
  std::vector<Seat> seats;
  for (std::size_t thread = 0; thread < threads; ++thread) {
    const Processor& own = job[thread * job.size() / threads];
    Seat& seat = seats.emplace_back(Seat{own.node, {}});
    for (const Processor& each : job) {
      if (pinning == Pinning::nodes ? each.node == own.node : each == own)
        seat.processors.push_back(each.number);
    }
  }
  if (pinning == Pinning::processors) return seats;
  // Other processes of the job choose as this one does, so a node with more than its share would get all of
  // theirs too.
  for (const Seat& seat : seats) {
    std::size_t seated = 0;
    for (const Seat& other : seats) seated += other.node == seat.node ? 1 : 0;
    if (seated == threads || seated * job.size() != threads * seat.processors.size()) return {};
  }
  return seats;
}

class Placement {
 public:
  /// For the job's processors as they are now. Throws if KILN_CPU_PIN has a value that is not known.
  explicit Placement(int threads);

  /// Holds the calling thread to that seat, if there are seats and the system lets it.
  void take_seat(std::size_t thread) const;
  /// The threads from `first` up to `last` that are on the same node as `thread`.
  struct Neighbours {
    std::size_t first, last;
  };
  Neighbours neighbours_of(std::size_t thread) const;

  /// Asks for each node's part of some untouched memory, which starts on a huge page, to lie on that node.
  void place_pages(void* start, std::size_t bytes) const;
  /// Takes that back, before the memory is freed.
  void forget_pages(void* start, std::size_t bytes) const;

 private:
  bool places(std::size_t bytes) const;

  std::size_t threads_;
  std::vector<Seat> seats_;
  /// False with one node, and if the process has a policy of its own, as from numactl.
  bool places_pages_ = false;
};

}  // namespace kiln::runtime::cpu
