// A benchmark row: it prepares data, checks its result, and is then timed.
// Kiln's rows and their peers share this harness, so it knows nothing of Kiln.
//
//   const bench::Row scale("example/scale", [](bench::Trial& trial) {
//     const std::vector<float> input = bench::random_floats(trial.pick(1 << 20, 1 << 27));
//     ...
//     trial.measure([&] { queue the work; }, [&] { bench::expect(the result is right, "what is wrong"); });
//   });
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace bench {

using Index = std::int64_t;
using Action = std::function<void()>;

enum class Size : std::uint8_t { small, large };

/// How a row's arrays differ from its plain ones: extents that are one larger, or a start one element in.
enum class Layout : std::uint8_t { plain, odd, offset };

/// One run of one row at one size.
class Trial {
 public:
  /// `wait` returns when all queued work has finished.
  Trial(Size size, Layout layout, std::string peer, Action wait)
      : size_(size), layout_(layout), peer_(std::move(peer)), wait_(std::move(wait)) {}

  Size size() const { return size_; }
  template <class T>
  T pick(T small, T large) const {
    return size_ == Size::small ? small : large;
  }
  /// The same for an extent that the layout may change.
  Index extent(Index small, Index large) const {
    return pick(small, large) + (layout_ == Layout::odd ? 1 : 0);
  }
  /// The elements that come before an array in its allocation.
  Index skipped() const { return layout_ == Layout::offset ? 1 : 0; }

  /// Runs `call` once, waits, and runs `check`, which throws if the result is wrong. Then times call + wait.
  void measure(const Action& call, const Action& check);
  /// The same, but times `batch` calls and one wait, and reports the share of one call.
  void measure_batch(int batch, const Action& call, const Action& check);
  /// Times the first call and its wait alone, and then runs `check`.
  void measure_once(const Action& call, const Action& check);
  /// Reports a figure that another process has measured.
  void set_microseconds(double microseconds) { microseconds_ = microseconds; }
  /// Declines to run here, for example on a device that lacks a capability. Return after calling it.
  void skip(std::string reason) { skip_reason_ = std::move(reason); }

  /// The bytes that one call must read and write, from which the table shows a bandwidth.
  void set_bytes(Index bytes) { bytes_ = bytes; }
  /// Credits the figure to someone other than the program, such as a library.
  void set_peer(std::string peer) { peer_ = std::move(peer); }

  double microseconds() const { return microseconds_; }
  Index bytes() const { return bytes_; }
  const std::string& peer() const { return peer_; }
  const std::string& skip_reason() const { return skip_reason_; }

 private:
  Size size_;
  Layout layout_;
  std::string peer_;
  Action wait_;
  std::string skip_reason_;
  Index bytes_ = 0;
  double microseconds_ = 0;
};

/// Defining one at namespace scope adds a row to the program.
struct Row {
  using Body = std::function<void(Trial&)>;

  /// A row that runs at both sizes.
  Row(std::string name, Body body);
  /// A row that has one size.
  Row(std::string name, Size size, Body body);
};

/// What runs the rows.
struct Program {
  /// The CSV's third column.
  std::string peer;
  /// Opens the device and describes it, for the table's heading.
  std::function<std::string()> describe;
  Action wait;
  /// Whether the timed work uses the memory of a device other than the host.
  std::function<bool()> is_gpu = [] { return false; };
  /// Whether KILN_BENCH_LAYOUT applies. The peers are written for the plain layout alone.
  bool has_layouts = false;
};

/// The whole of a benchmark program's `main`.
int run_rows(const Program& program, int argc, char** argv);

/// The path by which this program was started.
const std::string& program_path();

}  // namespace bench
