// Runs a step on the CPU: in tiles of lines, or where that would leave lanes empty, one line at a time.
#include <algorithm>
#include <cstring>

#include "fft/cpu/job.hpp"
#include "fft/cpu/plan.hpp"

namespace kiln::detail::fourier {
namespace {

/// Beyond this many lines for each thread, their number makes no difference to a plan.
constexpr Index many_lines = 64;
/// All threads share each line that is this long if there are few, and each that is as long as the second.
constexpr Index shortest_shared_line = 1 << 14, longest_own_line = 1 << 19;

template <class T>
struct Settings {
  std::shared_ptr<const CpuPlan<T>> plan;
  /// For `scaled`: of the input, and of the result.
  Phasor<T> sign, scale;
};

template <class T>
class TileRunner {
  using Value = Phasor<T>;
  static constexpr Value same{1, 1}, conjugated{1, -1};

 public:
  TileRunner(const CpuJob& job, const Settings<T>& settings)
      : job_(job),
        plan_(*settings.plan),
        settings_(settings),
        // The extra elements keep the two buffers from competing for cache sets.
        buffer_(2 * lanes_ * (std::max({plan_.padded, job.line.inputs(), job.line.outputs()}) + 5)) {}

  void run() const {
    job_.share(divide_up(job_.lines, lanes_), job_.lines * plan_.padded, 2 * buffer_ * sizeof(T), true,
               [this](const Worker& worker, Index first, Index last) {
                 for (Index tile = first; tile < last; ++tile) run_tile(worker, tile * lanes_);
               });
  }

 private:
  struct Lanes {
    Index count;
    Index in_result[max_lanes], in_input[max_lanes];
  };

  bool are_rows(const CpuJob::Side& side, Index count) const {
    return side.stride == side.element_bytes && count * (side.is_complex ? 2 : 1) >= lanes_;
  }
  bool are_columns(const CpuJob::Side& side, const Index* offsets, Index count) const {
    return count == lanes_ && std::adjacent_find(offsets, offsets + count, [&](Index a, Index b) {
                                return b != a + side.element_bytes;
                              }) == offsets + count;
  }

  /// Copies between the lines of an array and columns that lie side by side.
  template <bool to_columns>
  void move_lines(const CpuJob::Side& side, const Index* offsets, Index lines, Index count,
                  T* columns) const {
    const auto move = [&]<std::size_t bytes>() {
      auto* own = reinterpret_cast<std::byte*>(columns);
      std::byte* other = side.data;
      for (Index k = 0, stride = side.stride, pitch = lanes_ * bytes; k < count;
           ++k, own += pitch, other += stride) {
        for (Index lane = 0; lane < lines; ++lane) {
          std::byte *a = own + lane * bytes, *b = other + offsets[lane];
          std::memcpy(to_columns ? a : b, to_columns ? b : a, bytes);
        }
      }
    };
    side.is_complex ? move.template operator()<sizeof(Value)>() : move.template operator()<sizeof(T)>();
  }

  void load(const Worker& worker, Index line, const Lanes& lanes, T* tile, T* spare) const {
    const CpuJob::Side& input = job_.input;
    const Index count = job_.inputs, parts = input.is_complex ? 2 : 1;
    const Value sign = input.is_complex ? settings_.sign : same;
    const auto from_rows = [&](const auto& row) {
      const T* rows[max_lanes];
      for (Index lane = 0; lane < lanes_; ++lane) rows[lane] = row(std::min(lane, lanes.count - 1));
      loops_.load_rows(tile, rows, count * parts, sign);
    };
    const auto array_row = [&](Index lane) {
      return reinterpret_cast<const T*>(input.data + lanes.in_input[lane]);
    };
    auto* const computed = reinterpret_cast<std::byte*>(spare);
    if (job_.is_fused() && !input.has_columns && count * parts >= lanes_) {
      job_.compute(worker, line, lanes.count, 0, count,
                   {computed, count * input.element_bytes, input.element_bytes});
      return from_rows([&](Index lane) { return spare + lane * count * parts; });
    }
    if (!job_.is_fused() && are_rows(input, count)) return from_rows(array_row);
    if (!job_.is_fused() && are_columns(input, lanes.in_input, lanes.count))
      return loops_.load_columns(tile, array_row(0), input.stride / Index{sizeof(T)}, count, input.is_complex,
                                 sign);

    if (lanes.count < lanes_) std::fill_n(spare, count * parts * lanes_, 0);
    if (job_.is_fused()) {
      job_.compute(worker, line, lanes.count, 0, count,
                   {computed, input.element_bytes, lanes_ * input.element_bytes});
    } else {
      move_lines<true>(input, lanes.in_input, lanes.count, count, spare);
    }
    loops_.load_columns(tile, spare, parts * lanes_, count, input.is_complex, sign);
  }

  void store(const Lanes& lanes, const T* tile, Places places, T* spare) const {
    const CpuJob::Side& result = job_.result;
    const Index count = job_.line.outputs(), parts = result.is_complex ? 2 : 1;
    // Taps give real numbers, and not pairs to be conjugated.
    const bool are_pairs = result.is_complex || plan_.finishing == Finishing::packed;
    const Value scale = are_pairs ? settings_.scale : Value{settings_.scale.re, settings_.scale.re};
    const auto row = [&](Index lane) { return reinterpret_cast<T*>(result.data + lanes.in_result[lane]); };
    if (are_rows(result, count)) {
      T* rows[max_lanes];
      for (Index lane = 0; lane < lanes_; ++lane) rows[lane] = lane < lanes.count ? row(lane) : spare;
      loops_.store_rows(rows, tile, places, count * parts, scale);
    } else if (are_columns(result, lanes.in_result, lanes.count)) {
      loops_.store_columns(row(0), result.stride / Index{sizeof(T)}, tile, places, count, result.is_complex,
                           scale);
    } else {
      loops_.store_columns(spare, parts * lanes_, tile, places, count, result.is_complex, scale);
      move_lines<false>(result, lanes.in_result, lanes.count, count, spare);
    }
  }

  /// Zeroes some of a tile's vectors, of which an element has two.
  void clear(T* tile, Index first, Index last) const {
    std::fill(tile + first * lanes_, tile + last * lanes_, 0);
  }

  /// Turns the inputs into the complex line, in either buffer.
  void prepare(T*& tile, T*& spare) const {
    const Index count = job_.inputs, all = job_.line.inputs();
    if (plan_.reading == Reading::packed) return clear(tile, count, all);
    if (!job_.input.is_complex) {
      clear(spare, 0, 2 * count);
      for (Index k = 0; k < count; ++k) std::copy_n(tile + k * lanes_, lanes_, spare + 2 * k * lanes_);
      std::swap(tile, spare);
    }
    clear(tile, 2 * count, 2 * all);
    if (job_.line.kind == LineKind::to_real) {
      clear(tile, 1, 2);
      if (job_.line.length % 2 == 0) clear(tile, 2 * all - 1, 2 * all);
    }
    if (plan_.reading == Reading::folded) {
      loops_.fold_tile(tile, nullptr, plan_.length, plan_.fold_roots.roots());
    } else if (plan_.reading == Reading::chirp) {
      loops_.weigh_tile(tile, tile, nullptr, plan_.chirp.data(), plan_.length, same, same);
    } else if (plan_.reading == Reading::taps) {
      loops_.tap_tile(spare, tile, nullptr, plan_.reading_taps.data(), plan_.length, true);
      std::swap(tile, spare);
    }
    clear(tile, 2 * plan_.length, 2 * plan_.padded);
  }

  void run_tile(const Worker& worker, Index line) const {
    T *tile = reinterpret_cast<T*>(worker.room), *spare = tile + buffer_;
    Lanes lanes;
    lanes.count = std::min(lanes_, job_.lines - line);
    job_.locate(line, lanes.count, lanes.in_result, lanes.in_input);
    load(worker, line, lanes, tile, spare);
    prepare(tile, spare);

    const TileTransform<T>& transform = *plan_.tiles;
    const Places places = transform.places();
    transform(tile);
    if (plan_.convolves()) {
      loops_.weigh_tile(spare, tile, places, plan_.filter.data(), plan_.padded, same, conjugated);
      std::swap(tile, spare);
      transform(tile);
    }

    if (plan_.finishing == Finishing::folded) {
      std::copy_n(tile, 2 * lanes_, tile + 2 * lanes_ * plan_.length);
      loops_.fold_tile(tile, places, plan_.length, plan_.fold_roots.roots());
    } else if (plan_.finishing == Finishing::chirp) {
      loops_.weigh_tile(spare, tile, places, plan_.chirp.data(), plan_.length, conjugated, same);
      return store(lanes, spare, nullptr, tile);
    } else if (plan_.finishing == Finishing::taps) {
      loops_.tap_tile(spare, tile, places, plan_.finishing_taps.data(), job_.line.outputs(),
                      job_.result.is_complex);
      return store(lanes, spare, nullptr, tile);
    }
    store(lanes, tile, places, spare);
  }

  const CpuJob& job_;
  const CpuPlan<T>& plan_;
  const Settings<T>& settings_;
  const VectorLoops<T>& loops_ = VectorLoops<T>::widest();
  const Index lanes_ = loops_.lanes;
  /// The scalars in each of a thread's two buffers.
  const Index buffer_;
};

template <class T>
class LineRunner {
  using Value = Phasor<T>;
  static constexpr Value same{1, 1}, conjugated{1, -1};

 public:
  LineRunner(const CpuJob& job, const Settings<T>& settings)
      : job_(job),
        plan_(*settings.plan),
        split_(*plan_.split),
        settings_(settings),
        buffer_(divide_up(std::max({plan_.padded, job.line.inputs(), job.line.outputs()}), 16) * 16 + 80) {}

  void run() const {
    const std::size_t buffer_bytes = 2 * buffer_ * sizeof(Value), room_bytes = split_.room() * sizeof(T);
    const Index threads = job_.queue().device().limits().compute_units;
    if (plan_.padded <
        (job_.lines < 2 * threads && job_.lines != threads ? shortest_shared_line : longest_own_line)) {
      return job_.share(job_.lines, job_.lines * plan_.padded, room_bytes + buffer_bytes, true,
                        [&](const Worker& worker, Index first, Index last) {
                          const auto alone = [&](Index count, bool /*reads*/, const auto& body) {
                            body(worker, 0, count);
                          };
                          for (Index line = first; line < last; ++line)
                            run_line(line, worker.room + room_bytes, alone);
                        });
    }
    const Buffer buffers = Buffer::allocate(job_.queue().device(), buffer_bytes);
    const auto together = [&](Index count, bool reads, const auto& body) {
      job_.share(count, plan_.padded, room_bytes, reads, std::cref(body));
    };
    for (Index line = 0; line < job_.lines; ++line)
      run_line(line, static_cast<std::byte*>(buffers.data()), together);
  }

 private:
  /// `each(count, reads, body)` runs a loop, on this thread or on all.
  void run_line(Index line, std::byte* buffers, const auto& each) const {
    Value *first = reinterpret_cast<Value*>(buffers), *second = first + buffer_;
    Index in_result = 0, in_input = 0;
    job_.locate(line, 1, &in_result, &in_input);
    const CpuJob::Side& result = job_.result;
    std::byte* const out = result.data + in_result;
    const bool is_dense = result.stride == result.element_bytes && is_aligned(out);

    const bool is_plain = plan_.reading == Reading::single || plan_.reading == Reading::packed;
    const Value* from = fetch(line, in_input, is_plain ? first : second, each);
    if (!is_plain) from = prepare(first, from, each);
    const Value sign = plan_.reading == Reading::single ? settings_.sign : same;
    if (plan_.convolves()) {
      transform(second, second, from, sign, same, each);
      weigh(first, second, plan_.filter.data(), plan_.padded, same, conjugated, each);
    }
    Value* const to = is_dense ? reinterpret_cast<Value*>(out) : first;
    if (plan_.finishing == Finishing::single || plan_.finishing == Finishing::packed) {
      transform(to, is_dense && !job_.is_in_place ? to : second, from, sign, settings_.scale, each);
    } else {
      transform(second, second, from, sign, same, each);
      finish(to, second, each);
    }
    if (is_dense) return;
    each(job_.line.outputs(), false, [&](const Worker& /*worker*/, Index begin, Index end) {
      copy_patch({out + begin * result.stride, 0, result.stride},
                 {reinterpret_cast<std::byte*>(to) + begin * result.element_bytes, 0, result.element_bytes},
                 1, end - begin, result.element_bytes);
    });
  }

  static bool is_aligned(const std::byte* data) {
    return reinterpret_cast<std::uintptr_t>(data) % sizeof(Value) == 0;
  }

  /// All inputs of a line with no gaps, as complex numbers or packed: in the array itself, or else in `room`.
  const Value* fetch(Index line, Index offset, Value* room, const auto& each) const {
    const CpuJob::Side& input = job_.input;
    const Index all = job_.line.inputs(), bytes = input.element_bytes;
    const bool widens = !input.is_complex && plan_.reading != Reading::packed;
    if (!job_.is_fused() && !widens && input.stride == bytes && job_.inputs == all &&
        is_aligned(input.data + offset))
      return reinterpret_cast<const Value*>(input.data + offset);
    each(all, true, [&](const Worker& worker, Index begin, Index end) {
      const Index size = end - begin, given = std::clamp<Index>(job_.inputs - begin, 0, size);
      // Real numbers go to the second half of their part, and are spread out from there.
      std::byte* const to = widens ? reinterpret_cast<std::byte*>(room + begin) + size * bytes
                                   : reinterpret_cast<std::byte*>(room) + begin * bytes;
      if (job_.is_fused()) {
        job_.compute(worker, line, 1, begin, given, {to, 0, bytes});
      } else if (given > 0) {
        copy_patch({to, 0, bytes}, {input.data + offset + begin * input.stride, 0, input.stride}, 1, given,
                   bytes);
      }
      std::memset(to + given * bytes, 0, (size - given) * bytes);
      for (Index k = 0; k < size && widens; ++k) room[begin + k] = {reinterpret_cast<const T*>(to)[k], 0};
    });
    return room;
  }

  const Value* prepare(Value* to, const Value* from, const auto& each) const {
    const Index length = plan_.length;
    const Value sign = settings_.sign;
    if (plan_.reading == Reading::folded) {
      fold_inner(to, from, sign, same, each);
    } else if (plan_.reading == Reading::chirp) {
      weigh(to, from, plan_.chirp.data(), length, sign, same, each);
    } else {
      each(length, false, [&](const Worker& /*worker*/, Index begin, Index end) {
        const auto input = [&](std::uint32_t j) { return j != nowhere ? scaled(from[j], sign) : Value{}; };
        for (const Tap<T>* tap = &plan_.reading_taps[begin]; begin < end; ++tap)
          to[begin++] = (*tap)(input(tap->first), input(tap->second));
      });
    }
    if (job_.line.kind == LineKind::to_real) {
      Value low{from[0].re, 0}, high{job_.line.length % 2 == 0 ? from[length].re : 0, 0};
      if (plan_.reading == Reading::folded) fold(low, high, Value{1, 0});
      to[0] = plan_.reading == Reading::folded ? low : plan_.reading_taps[0](low, high);
    }
    if (plan_.convolves()) {
      each(plan_.padded - length, false, [&](const Worker& /*worker*/, Index begin, Index end) {
        std::fill(to + length + begin, to + length + end, Value{});
      });
    }
    return to;
  }

  void finish(Value* to, const Value* from, const auto& each) const {
    const Value scale = settings_.scale;
    if (plan_.finishing == Finishing::folded) {
      fold_inner(to, from, same, scale, each);
      Value low = from[0], high = low;
      fold(low, high, Value{1, 0});
      to[0] = scaled(low, scale);
      to[plan_.length] = scaled(high, scale);
    } else if (plan_.finishing == Finishing::chirp) {
      weigh(to, from, plan_.chirp.data(), plan_.length, conjugated, scale, each);
    } else {
      each(job_.line.outputs(), false, [&](const Worker& /*worker*/, Index begin, Index end) {
        for (Index k = begin; k < end; ++k) {
          const Tap<T>& tap = plan_.finishing_taps[k];
          const Value value = scaled(tap(from[tap.first], from[tap.second]), scale);
          if (job_.result.is_complex) {
            to[k] = value;
          } else {
            reinterpret_cast<T*>(to)[k] = value.re;
          }
        }
      });
    }
  }

  /// All but elements 0 and `length`.
  void fold_inner(Value* to, const Value* from, Value before, Value after, const auto& each) const {
    each(plan_.length / 2, false, [&](const Worker& /*worker*/, Index begin, Index end) {
      loops_.fold_line(to, from, begin + 1, end + 1, plan_.length, plan_.fold_roots.roots(), before, after);
    });
  }

  void weigh(Value* to, const Value* from, const Value* weights, Index count, Value before, Value after,
             const auto& each) const {
    each(count, false, [&](const Worker& /*worker*/, Index begin, Index end) {
      loops_.weigh_line(to + begin, from + begin, weights + begin, end - begin, before, after);
    });
  }

  void transform(Value* to, Value* between, const Value* from, Value sign, Value scale,
                 const auto& each) const {
    each(split_.first_tiles(), false, [&](const Worker& worker, Index tile, Index end) {
      for (; tile < end; ++tile)
        split_.first_pass(between, from, tile, sign, reinterpret_cast<T*>(worker.room));
    });
    each(split_.second_tiles(), false, [&](const Worker& worker, Index tile, Index end) {
      for (; tile < end; ++tile)
        split_.second_pass(to, between, tile, scale, reinterpret_cast<T*>(worker.room));
    });
  }

  const CpuJob& job_;
  const CpuPlan<T>& plan_;
  const LineSplit<T>& split_;
  const Settings<T>& settings_;
  const VectorLoops<T>& loops_ = VectorLoops<T>::widest();
  /// The elements in each of a line's two buffers.
  const Index buffer_;
};

}  // namespace

template <class T>
void run_on_cpu(const Submission& submission, const Step& step) {
  const auto job = std::make_shared<const CpuJob>(submission, step);
  const Device device = submission.queue().device();
  const Index threads = device.limits().compute_units;
  const Index lines = job->lines <= max_lanes
                          ? job->lines
                          : round_up_to_power_of_two(std::min(job->lines, many_lines * threads));
  const bool are_columns = job->input.has_columns || job->result.has_columns;
  const auto plan = cached_plan<CpuPlan<T>>(
      device,
      {static_cast<Index>(step.line.kind), step.line.length, step.line.is_orthogonal, lines, are_columns},
      submission.operation(), step.line, lines, are_columns, threads);
  const Settings<T> settings{
      plan, {1, static_cast<T>(step.conjugates ? -1 : 1)}, step.scales<T>(plan->finishing)};
  CpuJob::submit(job, [settings](const CpuJob& own) {
    settings.plan->split ? LineRunner<T>(own, settings).run() : TileRunner<T>(own, settings).run();
  });
}

template void run_on_cpu<float>(const Submission&, const Step&);
template void run_on_cpu<double>(const Submission&, const Step&);

}  // namespace kiln::detail::fourier
