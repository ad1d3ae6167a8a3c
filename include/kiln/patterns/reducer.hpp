// A reusable reduction whose result stays on the device, for the next kernel to read.
#pragma once

#include <string>
#include <utility>

#include "kiln/arrays/array.hpp"
#include "kiln/loops/reduction.hpp"

namespace kiln {

/// Reduces loops into an array of one element, without waiting and without allocating. Copies share that
/// array.
template <class T, class Op = detail::Plus>
class Reducer {
 public:
  /// A sum, on the current device.
  Reducer()
    requires std::is_same_v<Op, detail::Plus>
      : Reducer(detail::zero<T>(), plus) {}

  /// `result` may be a slice of a larger array. It is not written until the first call.
  Reducer(const T& init, const Op& op, Array<T> result = Array<T>(1))
      : init_(init), op_(op), result_(std::move(result)) {
    if (result_.size() != 1) {
      throw Error("Reducer: the result has " + std::to_string(result_.size()) + " elements, and must have 1");
    }
  }

  /// Queues the reduction of the start value and `body(i, j, ..., arguments...)`, and returns `result()`.
  template <class Mode = detail::Mode, detail::RangeLike R, class F, class... A>
  const Array<T>& operator()(const R& range, const F& body, const A&... arguments) {
    return operator()<Mode>(result_.device().default_queue(), range, body, arguments...);
  }

  template <class Mode = detail::Mode, detail::RangeLike R, class F, class... A>
  const Array<T>& operator()(const Queue& queue, const R& range, const F& body, const A&... arguments) {
    constexpr int rank = detail::RangeOf<R>::rank;
    if constexpr (detail::check_loop_body<rank, F, A...>()) {
      static_assert(std::is_same_v<detail::Accumulator<T, detail::LoopResult<rank, F, A...>>, T>,
                    "kiln: the body's values are wider than this Reducer's type");
      detail::Submission submission("Reducer", &queue);
      submission.footprint().add_destination(result_.buffer(), result_.elements());
      const detail::Outcome outcome{submission(result_).data(), false};
      if (!detail::run_reduction(submission, outcome, range, detail::Partial<T>(init_), op_, body,
                                 arguments...)) {
        detail::fill_bytes(queue, result_.buffer(), result_.byte_offset(), &init_, sizeof(T), 1);
      }
      queue_ = queue;
    }
    return result_;
  }

  /// Sets the start value of later calls.
  void set_init(const T& init) { init_ = init; }

  /// The one element that calls write.
  const Array<T>& result() const { return result_; }

  /// Waits for the last call, and returns its result.
  T value() const {
    unsigned char bytes[sizeof(T)];
    detail::copy_to_host(queue_, bytes, result_.buffer(), result_.byte_offset(), sizeof(T));
    return detail::from_bytes<T>(bytes);
  }

 private:
  T init_;
  Op op_;
  Array<T> result_;
  Queue queue_ = result_.device().default_queue();
};

}  // namespace kiln
