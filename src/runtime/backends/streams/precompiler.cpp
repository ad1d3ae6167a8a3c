#include "runtime/backends/streams/precompiler.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <system_error>
#include <thread>

#include "runtime/backends/streams/device.hpp"
#include "runtime/process/affinity.hpp"
#include "runtime/process/exit.hpp"
#include "runtime/process/gate.hpp"
#include "runtime/process/neighbours.hpp"

namespace kiln::runtime::streams {
namespace {

using Clock = std::chrono::steady_clock;

/// The driver finds a kernel in its cache sooner than this, and compiles none as soon.
constexpr std::chrono::milliseconds cache_time{4};
/// A job's thread may not have started, or be held at the gate by a fork that in turn waits for the launch.
constexpr std::chrono::milliseconds patience{100};
constexpr int most_threads = 16;
/// The guesses that may have gone unused, at first and for each that was good.
constexpr std::size_t first_credit = 24, credit_per_use = 2;

}  // namespace

struct Precompiler::Job {
  explicit Job(const Image& image) : source(code_of(image)) {}

  /// A copy, since the kernel's library may be unloaded meanwhile.
  const std::string source;
  std::atomic<bool> begun = false;
  std::optional<std::string> machine_code;
};

std::string Precompiler::compile(const KernelDescriptor& kernel, const Image& image) {
  wanted_bytes_ += image.code_bytes;
  std::shared_ptr<Job> job = std::exchange(jobs_[{kernel.compiled->hash, image.dense != 0}], nullptr);
  if (job != nullptr && job->source == code_of(image)) {
    ++good_guesses_;
    wait_for(*job, kernel);
    return std::move(*job->machine_code);
  }
  job = std::make_shared<Job>(image);
  const Clock::time_point began = Clock::now();
  // One slow kernel may be the program's only one, or the time may have gone in starting the compiler.
  if (last_was_slow_ && may_guess()) {
    start(job);
    std::unique_lock lock(mutex_);
    finished_.wait_for(lock, cache_time, [&] { return job->machine_code.has_value(); });
    lock.unlock();
    wait_for(*job, kernel);
  } else {
    run(*job);
  }
  last_was_slow_ = Clock::now() - began > cache_time;
  return std::move(*job->machine_code);
}

void Precompiler::start(const std::shared_ptr<Job>& job) {
  const std::scoped_lock lock(mutex_);
  try {
    const Unpinned unpinned;
    std::thread([this, job] {
      // Exit waits for a compile that has begun, and no other begins.
      const Inside inside;
      if (!is_exiting()) run(*job);
      const std::scoped_lock lock(mutex_);
      --running_;
      finished_.notify_all();
    }).detach();
    ++running_;
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the launch that needs it runs it.
  }
}

void Precompiler::run(Job& job) {
  if (job.begun.exchange(true)) return;
  std::string machine_code;
  try {
    const Current current(device_);
    machine_code = device_.vendor.compile(job.source);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): loading the image itself will say why.
  }
  const std::scoped_lock lock(mutex_);
  job.machine_code = std::move(machine_code);
}

void Precompiler::wait_for(Job& job, const KernelDescriptor& kernel) {
  std::unique_lock lock(mutex_);
  if (job.machine_code) return;
  const int threads = std::min(processor_count(), most_threads);
  const std::vector<const CompiledKernel*> neighbours = neighbours_of(kernel);
  for (auto next = neighbours.begin(); !job.machine_code;) {
    if (running_ < threads && next != neighbours.end() && may_guess()) {
      lock.unlock();
      guess(**next++);
      lock.lock();
    } else if (finished_.wait_for(lock, patience) == std::cv_status::timeout) {
      lock.unlock();
      run(job);
      lock.lock();
    }
  }
}

bool Precompiler::may_guess() const {
  return guesses_ - good_guesses_ < first_credit + credit_per_use * good_guesses_;
}

/// Takes the variant for dense views, which most launches use.
void Precompiler::guess(const CompiledKernel& kernel) {
  const auto merit = [&](const Image& image) { return std::pair(image.dense, device_.rank(image)); };
  const Image* best = nullptr;
  for (const Image& image : std::span(kernel.images, kernel.image_count)) {
    if (device_.vendor.compiles(image) && device_.rank(image) > 0 &&
        (best == nullptr || merit(image) > merit(*best)))
      best = &image;
  }
  if (best == nullptr || device_.find_machine_code(kernel, *best) != nullptr) return;
  // Exit waits for a guess, so none may take much longer than the program's own kernels have.
  if (best->code_bytes > 2 * wanted_bytes_) return;
  const auto [place, is_new] = jobs_.try_emplace({kernel.hash, best->dense != 0});
  if (!is_new) return;
  ++guesses_;
  start(place->second = std::make_shared<Job>(*best));
}

}  // namespace kiln::runtime::streams
