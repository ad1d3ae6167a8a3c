// Linux describes the machine in /sys. Elsewhere nothing is pinned or placed.
#include "runtime/backends/cpu/placement.hpp"

#include <algorithm>
#include <string_view>

#include "runtime/process/affinity.hpp"
#include "runtime/support.hpp"

#if defined(__linux__)
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bitset>
#include <cstdio>
#include <string>
#endif

namespace kiln::runtime::cpu {
namespace {

constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;
/// Smaller arrays live in the caches, and each placed one costs the process some of its limited mappings.
constexpr std::size_t smallest_placed = std::size_t{32} << 20;

Pinning read_pinning() {
  const std::string_view text = setting("KILN_CPU_PIN");
  if (text.empty() || text == "nodes") return Pinning::nodes;
  if (text == "processors") return Pinning::processors;
  if (text != "none") fail("KILN_CPU_PIN is ", Quoted{text}, "; choose from nodes, processors and none");
  return Pinning::none;
}

#if defined(__linux__)

constexpr int max_nodes = 1024;

/// The numbers of a file such as "0-3,8-11"; none if it cannot be read.
std::vector<int> read_list(const std::string& path) {
  std::vector<int> numbers;
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return numbers;
  char line[4096] = {};
  std::string_view rest = std::fgets(line, sizeof line, file) != nullptr ? line : "";
  std::fclose(file);
  while (!rest.empty()) {
    const std::string_view span = rest.substr(0, rest.find_first_of(",\n"));
    rest.remove_prefix(std::min(span.size() + 1, rest.size()));
    const auto first = parse_number(span.substr(0, span.find('-')));
    const auto last = parse_number(span.substr(span.find('-') + 1));
    if (!first || !last || *last >= CPU_SETSIZE) return {};
    for (std::uint64_t number = *first; number <= *last; ++number)
      numbers.push_back(static_cast<int>(number));
  }
  return numbers;
}

std::vector<Processor> describe_job(Pinning pinning) {
  const std::vector<int> nodes = read_list("/sys/devices/system/node/online");
  if (pinning == Pinning::nodes && nodes.size() < 2) return {};
  std::vector<Processor> job;
  for (const int number : job_processors()) {
    job.push_back({0, number, number});
    if (pinning != Pinning::processors) continue;
    const std::vector<int> core =
        read_list(concat("/sys/devices/system/cpu/cpu", number, "/topology/thread_siblings_list"));
    if (!core.empty()) job.back().core = core.front();
  }
  for (const int node : nodes) {
    const std::vector<int> own = read_list(concat("/sys/devices/system/node/node", node, "/cpulist"));
    for (Processor& each : job) each.node = std::ranges::binary_search(own, each.number) ? node : each.node;
  }
  std::ranges::sort(job);
  return job;
}

bool has_default_policy() {
  int policy = MPOL_DEFAULT;
  return syscall(SYS_get_mempolicy, &policy, nullptr, 0UL, nullptr, 0UL) == 0 && policy == MPOL_DEFAULT;
}

/// A preference, unlike a binding, gives way when the node is full. A negative `node` is for none.
void prefer_node(std::byte* start, std::size_t bytes, int node) {
  std::bitset<max_nodes> mask;
  if (node >= 0) mask.set(node);
  syscall(SYS_mbind, start, bytes, long{node >= 0 ? MPOL_PREFERRED : MPOL_DEFAULT}, &mask, max_nodes + 1UL,
          0UL);
}

void hold_to(std::span<const int> processors) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int processor : processors) CPU_SET(processor, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

#else

std::vector<Processor> describe_job(Pinning /*pinning*/) { return {}; }
bool has_default_policy() { return false; }
void prefer_node(std::byte* /*start*/, std::size_t /*bytes*/, int /*node*/) {}
void hold_to(std::span<const int> /*processors*/) {}

#endif

}  // namespace

Placement::Placement(int threads) : threads_(threads) {
  const Pinning pinning = read_pinning();
  if (pinning == Pinning::none || threads == 1) return;
  seats_ = assign_seats(describe_job(pinning), threads_, pinning);
  places_pages_ = !seats_.empty() && seats_.front().node != seats_.back().node && has_default_policy();
}

void Placement::take_seat(std::size_t thread) const {
  if (!seats_.empty()) hold_to(seats_[thread].processors);
}

Placement::Neighbours Placement::neighbours_of(std::size_t thread) const {
  if (seats_.empty()) return {0, threads_};
  const auto same = std::ranges::equal_range(seats_, seats_[thread].node, {}, &Seat::node);
  return {static_cast<std::size_t>(same.begin() - seats_.begin()),
          static_cast<std::size_t>(same.end() - seats_.begin())};
}

bool Placement::places(std::size_t bytes) const { return places_pages_ && bytes >= smallest_placed; }

void Placement::place_pages(void* start, std::size_t bytes) const {
  if (!places(bytes)) return;
  const auto start_of = [&](std::size_t thread) {
    return bytes / huge_page_bytes * thread / threads_ * huge_page_bytes;
  };
  for (std::size_t thread = 0; thread < threads_;) {
    const std::size_t next = neighbours_of(thread).last;
    prefer_node(static_cast<std::byte*>(start) + start_of(thread), start_of(next) - start_of(thread),
                seats_[thread].node);
    thread = next;
  }
}

void Placement::forget_pages(void* start, std::size_t bytes) const {
  if (places(bytes))
    prefer_node(static_cast<std::byte*>(start), bytes / huge_page_bytes * huge_page_bytes, -1);
}

}  // namespace kiln::runtime::cpu
