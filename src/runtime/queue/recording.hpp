// What a thread is capturing, and the choice between recording an operation and submitting it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "runtime/memory/use.hpp"

namespace kiln::runtime {

/// One recorded operation.
struct Command {
  /// Puts the operation on the driver's queue. If this is empty, `on_host` runs it instead.
  std::function<void(QueueDriver&)> issue;
  Uses uses;
  /// Whether it is the same at each replay and touches no host memory, so that a driver's graph can hold it.
  bool is_fixed = true;
  /// Makes ordinary calls to the runtime, or changes the host's own state.
  std::function<void()> on_host = nullptr;
};

class Recording {
 public:
  explicit Recording(const Queue& queue);

  const Queue& queue() const { return queue_; }
  /// Differs for each capture, and is never 0.
  std::uint64_t number() const { return number_; }

  void add(Command command);

  /// Allocates during the capture. The graph holds all memory that its commands use, so the allocator would
  /// never see a temporary again; it is handed out anew from here.
  detail::Buffer allocate(std::size_t bytes);

  /// Notes that the `Array` at `handle` is about to hold `next` in place of `previous`. Replays would go on
  /// using `previous`, so this throws if that has been read and `next` was made in this capture.
  void note_rebinding(const void* handle, const detail::Buffer& previous, const detail::Buffer& next,
                      bool is_move);

  /// Ends the capture. Throws if an `Array` that the commands read is left holding other elements.
  void finish();

  std::vector<Command> commands;
  /// How many operations the program recorded, a nested graph being one.
  std::size_t operations = 0;
  /// The memory that the commands use.
  std::map<const Allocation*, detail::Buffer> buffers;

 private:
  struct Temporary {
    Allocation* allocation;
    /// How many commands there were when it was last handed out again; 0 if it never was.
    std::size_t reused_at = 0;
  };
  struct Rebinding {
    detail::Buffer first;
    const void* last;
    /// The reads of `first` that matter are those of the commands before this one.
    std::size_t commands;
  };

  bool is_temporary(const void* allocation) const;
  bool is_stranded(const Rebinding& rebinding) const;
  bool replaces_an_input() const;
  void protect(const Temporary& survivor, std::vector<Command>& saves);

  Queue queue_;
  std::uint64_t number_;
  std::vector<Temporary> temporaries_;
  std::map<const void*, Rebinding> rebindings_;
};

/// Makes this thread record into `recording`, which is a variable of the calling function.
class RecordingScope {
 public:
  explicit RecordingScope(Recording& recording);
  RecordingScope(const RecordingScope&) = delete;
  RecordingScope& operator=(const RecordingScope&) = delete;
  ~RecordingScope();
};

[[gnu::tls_model("initial-exec")]] extern constinit thread_local Recording* active_recording;

/// What this thread is capturing, or null.
inline Recording* current_recording() { return active_recording; }

/// The recording that an operation on `queue` joins, or null if it is to be submitted. Throws where the
/// operation is not allowed: inside a kernel, or on another queue than the one being captured.
Recording* recording_for(const Queue& queue, const char* operation);

/// Throws inside a kernel or a capture, for an operation that cannot be recorded.
void require_immediate(const char* operation);

}  // namespace kiln::runtime
