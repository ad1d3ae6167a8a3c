// Gathers a queue's commands into command buffers, keeps them in order, and checks how each one ended.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/backends/metal/heap.hpp"
#include "runtime/backends/metal/pipeline.hpp"

namespace kiln::runtime::metal {

/// One `MTLCommandQueue`. Any thread may call it.
class Stream {
 public:
  /// The end of a committed command buffer.
  struct Mark {
    UInteger batch;
    Object commands;
  };

  Stream(Id device, const Heap& heap);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// Calls `encode` with a compute encoder. With a `kernel`, all of the heap is resident.
  template <class Encode>
  void compute(const Kernel* kernel, const Encode& encode) {
    add(Pass::compute, [&](Id encoder) {
      if (kernel != nullptr) prepare_for(*kernel);
      encode(encoder);
    });
  }

  /// Calls `encode` with a blit encoder.
  template <class Encode>
  void blit(const Encode& encode) {
    add(Pass::blit, encode);
  }

  Mark mark();
  /// Waits on the host for a batch of `source`, and shares its failure. A wait on the GPU would time out
  /// behind a few seconds of work, and a failed command buffer may never signal.
  void follow(Stream& source, UInteger batch);

  /// Commits what is held back, and returns the number of the last batch. With `after_others`, that batch
  /// also follows whatever another library has committed to the queue.
  UInteger flush(bool after_others = false);
  bool finished(UInteger batch);
  /// Waits for a batch, and throws the first failure that has not been thrown yet.
  void finish(UInteger batch);

  Id queue() const { return *queue_; }

 private:
  enum class Pass : std::uint8_t { compute, blit };

  struct Batch {
    UInteger number = 0;
    Object commands;
    /// A command buffer does not keep alive what was only declared to it.
    std::vector<Heap::Buffers> declared;
    const Kernel* last_kernel = nullptr;
    int operations = 0;
  };

  template <class Encode>
  void add(Pass pass, const Encode& encode) {
    const Pool pool;
    const std::scoped_lock lock(mutex_);
    encode(encoder(pass));
    count_operation();
  }

  // These expect a pool, and the lock to be held.
  Id commands();
  Id encoder(Pass pass);
  void prepare_for(const Kernel& kernel);
  void count_operation();
  void end_encoder();
  void commit();
  void collect();
  void await(std::unique_lock<std::mutex>& lock, UInteger batch);

  const Heap& heap_;
  Object queue_;
  Object fence_;
  /// A word for marks to fill, as Metal may drop an encoder that does nothing.
  Object marker_;

  std::mutex mutex_;
  Batch open_;
  Object encoder_;
  Pass pass_ = Pass::compute;
  const void* declared_to_encoder_ = nullptr;
  bool fence_updated_ = false;
  UInteger last_batch_ = 0;
  std::deque<Batch> committed_;
  std::shared_ptr<const std::string> failure_;
  /// The last failure that came from another stream, which holds it until its own wait.
  std::shared_ptr<const std::string> inherited_;
};

}  // namespace kiln::runtime::metal
