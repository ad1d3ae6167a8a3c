// Each thread keeps its own place in the logs, so threads that end without a wait leave nothing behind.
#include "runtime/queue/failure_log.hpp"

#include <pthread.h>

#include <algorithm>
#include <vector>

#include "runtime/support.hpp"

namespace kiln::runtime {

struct FailureLog::Reader {
  std::weak_ptr<char> log;
  const void* id;
  bool has_work;
  /// How many failures the thread has been told of, or were before its work.
  std::uint64_t seen;

  /// Not a `thread_local`, which would be destroyed before the global destructors that may still use Kiln.
  static std::vector<Reader>& of_this_thread() {
    static const pthread_key_t key = [] {
      pthread_key_t made{};
      const int error = pthread_key_create(&made, [](void* readers) {
        last_noted_ = nullptr;
        delete static_cast<std::vector<Reader>*>(readers);
      });
      if (error != 0) fail("the process has no thread-specific key left");
      return made;
    }();
    auto* readers = static_cast<std::vector<Reader>*>(pthread_getspecific(key));
    if (readers == nullptr) {
      readers = new std::vector<Reader>;
      pthread_setspecific(key, readers);
    }
    return *readers;
  }
};

FailureLog::Reader* FailureLog::find_reader() const {
  std::vector<Reader>& readers = Reader::of_this_thread();
  const auto found = std::ranges::find(readers, id_, &Reader::id);
  return found == readers.end() ? nullptr : &*found;
}

void FailureLog::enlist() const {
  if (Reader* reader = find_reader()) {
    if (!reader->has_work) reader->seen = count_;
    reader->has_work = true;
  } else {
    std::vector<Reader>& readers = Reader::of_this_thread();
    std::erase_if(readers, [](const Reader& each) { return each.log.expired(); });
    readers.push_back({.log = identity_, .id = id_, .has_work = true, .seen = count_});
  }
  last_noted_ = id_;
}

void FailureLog::note_wait() const {
  if (Reader* reader = find_reader()) reader->has_work = false;
  last_noted_ = nullptr;
}

void FailureLog::add(std::string failure) {
  const std::scoped_lock lock(mutex_);
  latest_ = std::move(failure);
  ++count_;
  if (Reader* reader = find_reader()) reader->seen = count_;
}

bool FailureLog::missed() const {
  if (count_ == 0) return false;
  const Reader* reader = find_reader();
  return reader != nullptr && reader->has_work && reader->seen != count_;
}

std::string FailureLog::take_missed() {
  if (!missed()) return {};
  const std::scoped_lock lock(mutex_);
  find_reader()->seen = count_;
  return concat(latest_, "; another thread that shares the queue was told first");
}

}  // namespace kiln::runtime
