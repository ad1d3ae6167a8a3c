// Shows every operation to the tapes of gradients, while there are any. An operation that uses an array
// passes here by way of `submit_using` at the latest, so none can escape a tape.
#pragma once

#include <functional>
#include <span>
#include <variant>

#include "kiln/runtime/differentiation.hpp"
#include "kiln/runtime/launch.hpp"
#include "runtime/memory/use.hpp"

namespace kiln::runtime {

/// Some elements, and the buffer that they lie in.
struct BufferElements {
  const detail::Buffer& buffer;
  detail::Elements elements;
};

/// Where the arrays of an operation are when it is done again, on copies of them.
class Relocation {
 public:
  /// Any other address stays as it is.
  virtual std::uintptr_t move(std::uintptr_t address) const = 0;

  template <class T>
  T* operator()(T* pointer) const {
    return reinterpret_cast<T*>(move(reinterpret_cast<std::uintptr_t>(pointer)));  // NOLINT(*-no-int-to-ptr)
  }

 protected:
  ~Relocation() = default;
};

/// Queues an operation again. It owns all that it needs, but no array.
using Repeat = std::function<void(const Queue& queue, const Relocation& moved)>;

/// One operation, on its way to a queue.
struct Request {
  struct Launch {
    KernelDescriptor& kernel;
    const void* closure;
    const detail::Geometry& geometry;
    const char* label;
    const detail::Footprint& footprint;
  };
  /// Of bytes with no gaps.
  struct Copy {
    BufferElements to, from;
  };
  struct Fill {
    BufferElements to;
    std::span<const std::byte> pattern;
  };
  struct Upload {
    BufferElements to;
  };
  struct Download {};
  /// The host or another library gets the elements, and may read and write them from now on.
  struct Handover {};
  /// Nothing is known but its uses. Unless it can be repeated, the checkpoints of a gradient keep its
  /// results.
  struct Opaque {
    Repeat repeat;
  };

  const char* name;
  const Queue& queue;
  const Uses& uses;
  std::variant<Opaque, Launch, Copy, Fill, Upload, Download, Handover> call{};
};

class Observer {
 public:
  using Work = std::function<void()>;

  /// Calls `work`, which queues the operation and is not observed, unless it throws or queues its own.
  virtual void perform(const Request& operation, const Work& work) = 0;
  /// The same for a copy between any two layouts. The operations of `work` are observed.
  virtual void copy(const char* name, const BufferElements& to, const BufferElements& from,
                    const Work& work) = 0;
  /// See `detail::note_overwritten`.
  virtual void overwritten(const BufferElements& target) = 0;
  virtual void written_unseen(Allocation& allocation) = 0;
  virtual void allocated(Allocation& allocation) = 0;
  virtual void released(const Allocation& allocation) noexcept = 0;

 protected:
  ~Observer() = default;
};

/// Set before `detail::live_tapes` first rises.
extern std::atomic<Observer*> observer;

/// What a thread does for gradients.
struct ThreadObservation {
  bool is_recording = false;
  int pauses = 0;
  /// Whether its operations are a tape's own, or parts of one that has been shown.
  bool is_hidden = false;
};
[[gnu::tls_model("initial-exec")]] extern constinit thread_local ThreadObservation thread_observation;

inline bool is_observed() { return detail::is_any_tape_live() && !thread_observation.is_hidden; }

/// Hides this thread's operations while it lives.
class Unobserved {
 public:
  Unobserved() : was_hidden_(std::exchange(thread_observation.is_hidden, true)) {}
  Unobserved(const Unobserved&) = delete;
  Unobserved& operator=(const Unobserved&) = delete;
  ~Unobserved() { thread_observation.is_hidden = was_hidden_; }

 private:
  bool was_hidden_;
};

/// Says that a buffer has been written by other means than an operation, as by a network.
inline void note_unseen_write(const detail::Buffer& buffer) {
  if (is_observed() && buffer.bytes() != 0) observer.load()->written_unseen(allocation_of(buffer));
}

}  // namespace kiln::runtime
