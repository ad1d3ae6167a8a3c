// What the loops that return a total ask of a tape.
#include <algorithm>
#include <atomic>

#include "gradient/recorder.hpp"
#include "kiln/gradient/totals.hpp"
#include "kiln/loops/rules.hpp"
#include "runtime/launch/block.hpp"
#include "runtime/launch/pointers.hpp"

namespace kiln::detail {
namespace {

constinit thread_local std::uint64_t withheld = 0;
constinit std::atomic<std::uint64_t> last_number = 0;

}  // namespace

bool meets_tape(const Queue& queue, const KernelDescriptor& kernel, const void* closure) {
  runtime::initialize_static_locals(kernel);
  std::optional<runtime::Block> block;
  if (runtime::block_data(kernel) != nullptr) closure = block.emplace(kernel, closure).data();
  const runtime::Uses uses = runtime::find_uses(queue.device().state(), kernel, closure, {});
  return uses.indirect_reads || uses.indirect_writes ||
         std::ranges::any_of(
             uses.list, [](const runtime::Use& use) { return gradient::Recorder::current()->concerns(use); });
}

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
