// Gathers the times of launches, and at exit writes a summary and a trace in the Trace Event format.
#include "runtime/queue/profile.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>

#include "kiln/runtime/mutex.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/launch/texts.hpp"
#include "runtime/queue/timeline.hpp"

namespace kiln::runtime {
namespace {

using detail::DeviceState;
using Clock = std::chrono::steady_clock;

/// Launches in flight on one queue before the host waits for the oldest.
constexpr std::size_t max_pending = 4096;
/// The trace stops here; the summary goes on.
constexpr std::size_t max_spans = 1'000'000;

struct Pending {
  std::uint32_t label;
  std::unique_ptr<EventDriver> start, end;
};

/// One queue. Each start is measured from the one before, since drivers' timers lose precision with distance.
struct Track {
  const DeviceState* device = nullptr;
  std::deque<Pending> pending;
  std::unique_ptr<EventDriver> previous;
  double previous_seconds = 0;
};

struct Span {
  int track;
  std::uint32_t label;
  double start, seconds;
};

struct Total {
  std::uint64_t launches = 0;
  double seconds = 0;
};

std::string_view shown(std::uint32_t label) { return label == 0 ? "(no label)" : find_label(label); }

/// With no floats, which the C library would write in the user's locale.
std::string microseconds(double seconds) {
  const long long nanoseconds = std::max(0LL, std::llround(seconds * 1e9));
  return concat(nanoseconds / 1000, ".", std::to_string(1000 + nanoseconds % 1000).substr(1));
}

class Profile {
 public:
  void add(const Timeline& timeline, Pending launch) {
    const std::scoped_lock lock(mutex_);
    Track& track = tracks_[timeline.id()];
    if (track.device == nullptr) {
      track.device = &timeline.device();
      track.previous_seconds = std::chrono::duration<double>(Clock::now() - origin_).count();
      // Registered for each back end, so as to run before its driver shuts down.
      if (std::ranges::count(tracks_, &track.device->backend, backend_of) == 1) {
        std::atexit([] { immortal<Profile>().write(); });
      }
    }
    track.pending.push_back(std::move(launch));
    if (track.pending.size() > max_pending) measure(timeline.id(), track, max_pending / 2);
  }

 private:
  static const Backend* backend_of(const std::pair<const int, Track>& entry) {
    return &entry.second.device->backend;
  }

  void measure(int id, Track& track, std::size_t keep) {
    for (; track.pending.size() > keep; track.pending.pop_front()) {
      Pending& launch = track.pending.front();
      launch.end->synchronize();
      const double seconds = launch.end->seconds_since(*launch.start);
      if (track.previous) track.previous_seconds += launch.start->seconds_since(*track.previous);
      track.previous = std::move(launch.start);
      Total& total = totals_[{track.device, launch.label}];
      ++total.launches;
      total.seconds += seconds;
      if (spans_.size() < max_spans) spans_.push_back({id, launch.label, track.previous_seconds, seconds});
    }
  }

  void write() {
    const std::scoped_lock lock(mutex_);
    // The child of a fork has neither its parent's events nor a right to its trace file.
    if (getpid() != process_ || std::exchange(written_, true)) return;
    for (auto& [id, track] : tracks_) {
      try {
        measure(id, track, 0);
      } catch (const Error& error) {
        warn(concat("KILN_PROFILE: some launches on ", track.device->name, " are left out: ", error.what()));
      }
    }
    write_summary();
    const std::string_view chosen = setting("KILN_PROFILE_TRACE");
    write_trace(chosen.empty() ? "kiln-trace.json" : std::string(chosen));
  }

  void write_summary() const {
    std::vector<std::pair<Key, Total>> rows(totals_.begin(), totals_.end());
    std::ranges::sort(rows, std::greater{}, [](const auto& row) { return row.second.seconds; });
    std::fprintf(stderr, "%12s %10s %12s  %-9s %s\n", "total ms", "launches", "mean us", "device", "kernel");
    for (const auto& [key, total] : rows) {
      std::fprintf(stderr, "%12.3f %10llu %12.2f  %-9s %s\n", total.seconds * 1e3,
                   static_cast<unsigned long long>(total.launches),
                   total.seconds * 1e6 / static_cast<double>(total.launches), key.first->name.c_str(),
                   concat(Quoted{shown(key.second)}).c_str());
    }
  }

  void write_trace(const std::string& path) const {
    std::string json = R"({"traceEvents":[{"ph":"M","pid":1,"name":"process_name","args":{"name":"Kiln"}})";
    for (const auto& [id, track] : tracks_) {
      json += concat(",\n", R"({"ph":"M","pid":1,"tid":)", id + 1,
                     R"(,"name":"thread_name","args":{"name":")", track.device->name, " queue ", id, "\"}}");
    }
    for (const Span& span : spans_) {
      json += concat(",\n", R"({"ph":"X","pid":1,"tid":)", span.track + 1, R"(,"name":)",
                     Quoted{shown(span.label)}, R"(,"ts":)", microseconds(span.start), R"(,"dur":)",
                     microseconds(span.seconds), "}");
    }
    json += "]}\n";
    std::FILE* file = std::fopen(path.c_str(), "w");
    const bool complete = file != nullptr && std::fputs(json.c_str(), file) >= 0;
    if (file == nullptr || std::fclose(file) != 0 || !complete) {
      return warn(concat("KILN_PROFILE_TRACE: cannot write ", Quoted{path}, ": ", std::strerror(errno)));
    }
    warn(concat("the trace of the first ", spans_.size(), " launches is in ", Quoted{path},
                "; Perfetto opens it"));
  }

  using Key = std::pair<const DeviceState*, std::uint32_t>;

  const pid_t process_ = getpid();
  detail::Mutex mutex_;
  const Clock::time_point origin_ = Clock::now();
  std::map<int, Track> tracks_;
  std::map<Key, Total> totals_;
  std::vector<Span> spans_;
  bool written_ = false;
};

}  // namespace

void add_to_profile(const Timeline& timeline, const char* label, std::unique_ptr<EventDriver> start,
                    std::unique_ptr<EventDriver> end) {
  immortal<Profile>().add(timeline, {add_label(label), std::move(start), std::move(end)});
}

}  // namespace kiln::runtime
