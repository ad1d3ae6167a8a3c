// Refuses a gradient whose function uses the total of a differentiated `parallel_scan`.
#include <atomic>

#include "gradient/recorder.hpp"
#include "kiln/gradient/totals.hpp"

namespace kiln::detail {
namespace {

constinit thread_local std::uint64_t withheld = 0;
constinit std::atomic<std::uint64_t> last_number = 0;

}  // namespace

void withhold_total() { withheld = ++last_number; }

std::uint64_t take_withheld_total() noexcept { return std::exchange(withheld, 0); }

bool use_withheld_total(std::uint64_t /*number*/) noexcept {
  if (gradient::Recorder* recorder = gradient::Recorder::current()) {
    recorder->note_failure(
        "the total of a parallel_scan is differentiated and goes to the host, which would cut the chain; "
        "discard "
        "it and compile with optimization, or use kiln::cumsum");
  }
  return true;
}

}  // namespace kiln::detail
