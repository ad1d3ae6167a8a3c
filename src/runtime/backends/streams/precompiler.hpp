// Has the driver compile kernels in parallel, ahead of their launches.
//
// While a launch waits for the driver's compiler, other cores compile the kernel's neighbours, which are
// likely to be launched next. They start at no other time, so a program whose kernels are in the driver's
// cache compiles none that it does not use. They also stop once too many of their results have gone unused.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/backends/streams/api.hpp"

namespace kiln::runtime::streams {

class StreamDevice;

/// One device's. It is never destroyed.
class Precompiler {
 public:
  explicit Precompiler(StreamDevice& device) : device_(device) {}

  /// The machine code for an image of `kernel`; empty if the driver would not compile it. The device is
  /// current, and calls come one at a time.
  std::string compile(const KernelDescriptor& kernel, const Image& image);

 private:
  struct Job;
  /// A kernel's hash, and whether the image is dense.
  using Key = std::pair<std::uint64_t, bool>;

  /// On a new thread, if there can be one.
  void start(const std::shared_ptr<Job>& job);
  /// Does nothing if another thread has begun the job.
  void run(Job& job);
  void wait_for(Job& job, const KernelDescriptor& kernel);
  bool may_guess() const;
  void guess(const CompiledKernel& kernel);

  StreamDevice& device_;
  /// Every image that has been started. Those that a launch has asked for are null.
  std::map<Key, std::shared_ptr<Job>> jobs_;
  std::size_t guesses_ = 0, good_guesses_ = 0;
  /// Of all the images that launches have asked for.
  std::size_t wanted_bytes_ = 0;
  bool last_was_slow_ = false;

  std::mutex mutex_;
  std::condition_variable finished_;
  int running_ = 0;
};

}  // namespace kiln::runtime::streams
