// The GPU body of a transform: one kernel for every length, layout and kind.
//
// The stages decimate in frequency and work in place (Gentleman and Sande, "Fast Fourier transforms, for fun
// and profit", 1966), so one barrier lies between two of them. The first loads straight into registers and
// the last stores from them, and its tasks are in the order that undoes the reversal of digits.
#pragma once

#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/algorithms/tuning.hpp"
#include "kiln/fft/detail/plan.hpp"

namespace kiln::detail::fourier::inline KILN_DETAIL_MODE {

/// Writes piece `k` of the line at offset `line` of the result. `element(j)` reads the transformed line.
template <class T, class Element>
void finish_piece(const Finisher<T>& finisher, Index line, std::uint32_t k, const Element& element) {
  const auto offset = [&](std::uint32_t index) { return line + index * finisher.stride; };
  auto* const phasors = static_cast<Phasor<T>*>(static_cast<void*>(finisher.out));
  if (finisher.finishing == Finishing::folded) {
    const std::uint32_t other = finisher.length - k;
    Phasor<T> low = element(k), high = element(k == 0 ? 0 : other);
    fold(low, high, finisher.roots[k]);
    phasors[offset(k)] = scaled(low, finisher.scale);
    phasors[offset(other)] = scaled(high, finisher.scale);
  } else if (finisher.finishing == Finishing::single) {
    phasors[offset(k)] = scaled(element(k), finisher.scale);
  } else if (finisher.finishing == Finishing::packed) {
    const Phasor<T> pair = scaled(element(k), finisher.scale);
    finisher.out[offset(2 * k)] = pair.re;
    finisher.out[offset(2 * k + 1)] = pair.im;
  } else if (finisher.finishing == Finishing::chirp) {
    phasors[offset(k)] = scaled(conjugate(element(k)) * finisher.chirp[k], finisher.scale);
  } else {
    const Tap<T> tap = finisher.taps[k];
    const Phasor<T> value = scaled(tap(element(tap.first), element(tap.second)), finisher.scale);
    if (finisher.is_complex) {
      phasors[offset(k)] = value;
    } else {
      finisher.out[offset(k)] = value.re;
    }
  }
}

template <class T>
struct FinishingKernel : FinishingArguments<T> {
  void operator()() const {
    const Index number = current_item().global(0);
    if (number >= this->pieces.levels.size) return;
    const auto at = this->pieces.locate(number);
    finish_piece(this->finisher, at.of[result_operand], static_cast<std::uint32_t>(at.of[position_operand]),
                 [&](std::uint32_t j) { return this->in[at.of[first_source_operand] + j * this->stride]; });
  }
};

/// If it `unrolls`, an item keeps its elements in registers and has many loads in flight. If not, its code is
/// short.
template <class T, class Source, bool unrolls = true>
struct TileKernel : TileArguments<T, Source> {
  using TileArguments<T, Source>::pass, TileArguments<T, Source>::source, TileArguments<T, Source>::steps,
      TileArguments<T, Source>::lines;
  using Value = Phasor<T>;

  void operator()() const {
    limit_registers<tuning::fft_registers(sizeof(T))>();
    const Item<1> item = current_item();
    const std::uint32_t first_line =
        (pass.first_tile + static_cast<std::uint32_t>(item.group(0)) * pass.tile_step) * pass.tile_lines;
    const std::uint32_t left = lines.count - first_line;
    const Tile tile{dynamic_local<Value>(item), first_line, left < pass.tile_lines ? left : pass.tile_lines};

    // Each task is loaded a round ahead, so that no stage starts by waiting for it.
    const LocalId id = local_id_of(item);
    std::uint32_t number = id.index;
    Task next = pass.tasks[number];
    const auto for_each_task = [&](std::uint32_t rounds, const auto& f) __attribute__((always_inline)) {
      KILN_DETAIL_UNROLL(1)
      for (; rounds > 0; --rounds) {
        const Task task = next;
        next = pass.tasks[number += id.count];
        if (task.line() < tile.lines) f(task);
      }
    };

    if (unrolls && Source::is_array && pass.gathering.folds_array) {
      for_each_task(pass.gathering.pieces.rounds, [&](const Task& task) { fold_in(tile, task); });
    } else {
      for_each_task(pass.gathering.pieces.rounds, [&](const Task& task) { gather(tile, task); });
    }

    // One barrier that nothing leads round is the easiest for compilers that turn a group into loops.
    KILN_DETAIL_UNROLL(1)
    for (std::uint32_t k = 0;; ++k) {
      item.barrier();
      if (k == pass.stage_count) break;
      const Stage& stage = pass.stages[k];
      for_each_task(stage.rounds, [&](const Task& task) { run(tile, stage, task); });
    }

    for_each_task(pass.finishing.rounds, [&](const Task& task) {
      const Index line = locate<result_operand>(tile, task).of[0];
      const Value* const slots = tile.slots + task.slot();
      if constexpr (unrolls) {
        if (pass.finisher.finishing == Finishing::folded) return fold_out(slots, line, task.index());
      }
      KILN_DETAIL_UNROLL(1)
      for (std::uint32_t k = task.index(); k < pass.finishing.count; k += pass.finishing.step)
        finish_piece(pass.finisher, line, k, [&](std::uint32_t j) { return slots[pass.slots[j]]; });
    });
  }

 private:
  struct Tile {
    Value* slots;
    std::uint32_t first_line, lines;
  };

  /// Calls `f(k, at[k * step])` for each `k` below `count`, up to `max_radix`.
  template <int first = 0, class Element, class F>
  [[gnu::always_inline]] static void each_below(std::uint32_t count, Element* at, Index step, const F& f) {
    const auto next = [&](int k) __attribute__((always_inline)) { f(k, *(at += k > 0 ? step : 0)); };
    if constexpr (!unrolls) {
      for_each_rolled(lesser(count, max_radix), [&](Index k) { next(static_cast<int>(k)); });
    } else if (count >= first + 4) {
      next(first), next(first + 1), next(first + 2), next(first + 3);
      if constexpr (first + 4 < max_radix) each_below<first + 4>(count, at, step, f);
    } else {
      if (count > first) next(first);
      if (count > first + 1) next(first + 1);
      if (count > first + 2) next(first + 2);
    }
  }

  /// Calls `f(k)` for each `k` below `count`, up to `most`. It may go on to `most`, where that costs less
  /// than tests.
  template <int most = max_radix, class F>
  [[gnu::always_inline]] static void each_of(std::uint32_t count, const F& f) {
    if constexpr (unrolls) {
      unroll<most>(f);
    } else {
      for_each_rolled(lesser(count, most), [&](Index k) { f(static_cast<int>(k)); });
    }
  }

  /// The offsets of a task's line for some operands. Each is found where it is needed, which saves registers.
  template <int first, int count = 1>
  Offsets<count> locate(const Tile& tile, const Task& task) const {
    std::uint32_t number = tile.first_line + task.line();
    Offsets<count> offsets;
    unroll<count>([&](int k) { offsets.of[k] = lines.origin.of[first + k]; });
    const auto move = [&](std::uint32_t steps, const auto& strides) {
      unroll<count>([&](int k) { offsets.of[k] += steps * strides.of[first + k]; });
    };
    KILN_DETAIL_UNROLL(1)
    for (std::uint32_t level = 0; level < lines.inner_levels; ++level)
      move(lines.extents[level].take(number), lines.inner_strides[level]);
    move(number, lines.outer_strides);
    return offsets;
  }

  std::uint32_t position_of(const Tile& tile, const Task& task) const {
    return static_cast<std::uint32_t>(locate<position_operand>(tile, task).of[0]);
  }

  void gather(const Tile& tile, const Task& task) const {
    constexpr int depth = unrolls ? Source::depth : 2, batch = depth / 2;
    const Gathering<T>& plan = pass.gathering;
    const std::uint32_t position = position_of(tile, task);
    const auto line =
        locate<first_source_operand, Source::operands>(tile, task).advanced(-Index{position}, steps);
    const auto put = [&](std::uint32_t index, const Value& value) {
      const auto gaps = static_cast<std::uint32_t>(std::uint64_t{index} * plan.per_gap >> 32);
      tile.slots[task.slot() + index + gaps * plan.gap] = value;
    };

    KILN_DETAIL_UNROLL(1)
    for (std::uint32_t first = task.index(); first < plan.pieces.count; first += batch * plan.pieces.step) {
      // Repeating a piece, or reading some input in place of a missing one, keeps all loads in flight
      // together.
      std::uint32_t pieces[batch], elements[batch], wanted[depth], read[depth];
      unroll<batch>([&](int k) {
        pieces[k] =
            k > 0 && first + k * plan.pieces.step < plan.pieces.count ? first + k * plan.pieces.step : first;
        elements[k] = pieces[k] * pass.position_step + position;
        wanted[2 * k] = plan.first_scale * elements[k];
        wanted[2 * k + 1] = plan.second_start + plan.second_scale * elements[k];
      });
      const auto entry = [&](int k) { return elements[k] < plan.length ? elements[k] : plan.length; };
      if (plan.reading == Reading::taps) {
        unroll<batch>([&](int k) {
          wanted[2 * k] = plan.taps[entry(k)].first;
          wanted[2 * k + 1] = plan.taps[entry(k)].second;
        });
      }
      unroll<depth>([&](int k) { read[k] = wanted[k] < plan.inputs - 1 ? wanted[k] : plan.inputs - 1; });
      Value values[depth];
      source.template read<depth>(values, line, steps, read);
      if (plan.pads)
        unroll<depth>([&](int k) { values[k] = wanted[k] < plan.inputs ? values[k] : Value{0, 0}; });

      if (plan.reading == Reading::packed) {
        unroll<batch>([&](int k) { put(pieces[k], {values[2 * k].re, values[2 * k + 1].re}); });
        continue;
      }
      unroll<depth>([&](int k) { values[k].im *= pass.sign; });
      if (plan.has_real_ends && elements[0] == 0) {
        unroll<batch>([&](int k) {
          if (elements[k] == 0) values[2 * k].im = values[2 * k + 1].im = 0;
        });
      }
      if (plan.reading == Reading::folded) {
        unroll<batch>([&](int k) { fold(values[2 * k], values[2 * k + 1], plan.roots[elements[k]]); });
      } else if (plan.reading == Reading::chirp) {
        unroll<batch>([&](int k) { values[2 * k] = values[2 * k] * plan.chirp[entry(k)]; });
      } else if (plan.reading == Reading::taps) {
        unroll<batch>([&](int k) { values[2 * k] = plan.taps[entry(k)](values[2 * k], values[2 * k + 1]); });
      }
      unroll<batch>([&](int k) {
        put(pieces[k], values[2 * k]);
        const std::uint32_t other = plan.other_start + plan.second_scale * pieces[k];
        if (other < plan.tile_length) put(other, values[2 * k + 1]);
      });
    }
  }

  /// The usual gathering of a transform to real numbers, with all of a task's loads in flight at once.
  void fold_in(const Tile& tile, const Task& task) const {
    if constexpr (unrolls && Source::is_array) {
      constexpr int batch = max_radix / 2 + 1;
      const Pieces& pieces = pass.gathering.pieces;
      const Value* const in = source.phasors() + locate<first_source_operand>(tile, task).of[0];
      const Index step = pieces.step * steps.of[0];
      Value* const slots = tile.slots + task.slot();
      KILN_DETAIL_UNROLL(1)
      for (std::uint32_t first = task.index(); first < pieces.count; first += batch * pieces.step) {
        const Value *rising = in + first * steps.of[0],
                    *falling = in + (pass.gathering.length - first) * steps.of[0];
        Value low[batch], high[batch];
        unroll<batch>([&](int k) {
          if (k > 0 && first + k * pieces.step < pieces.count) rising += step, falling -= step;
          low[k] = conjugate(*rising);
          high[k] = conjugate(*falling);
        });
        if (first == 0) low[0].im = high[0].im = 0;
        unroll<batch>([&](int k) {
          if (first + k * pieces.step >= pieces.count) return;
          const Fold<T> entry = pass.folds[first + k * pieces.step];
          fold(low[k], high[k], entry.root);
          // Element 0 has no partner, so its own slot is named twice.
          slots[entry.high] = high[k];
          slots[entry.low] = low[k];
        });
      }
    }
  }

  /// `finish_piece` for a transform of real numbers, with several pieces under way at once.
  void fold_out(const Value* slots, Index line, std::uint32_t first) const {
    constexpr int batch = 3;
    const Pieces& pieces = pass.finishing;
    const Finisher<T>& finisher = pass.finisher;
    Value* const out = static_cast<Value*>(static_cast<void*>(finisher.out)) + line;
    Value *rising = out + first * finisher.stride,
          *falling = out + (finisher.length - first) * finisher.stride;
    const Index step = pieces.step * finisher.stride;
    KILN_DETAIL_UNROLL(1)
    for (; first < pieces.count; first += batch * pieces.step) {
      Value low[batch], high[batch];
      unroll<batch>([&](int k) {
        const Fold<T> entry =
            pass.folds[first + k * pieces.step < pieces.count ? first + k * pieces.step : first];
        low[k] = slots[entry.low];
        high[k] = slots[entry.high];
        fold(low[k], high[k], entry.root);
      });
      unroll<batch>([&](int k) {
        if (first + k * pieces.step < pieces.count) {
          *rising = scaled(low[k], finisher.scale);
          *falling = scaled(high[k], finisher.scale);
        }
        rising += step;
        falling -= step;
      });
    }
  }

  [[gnu::always_inline]] void load(const Tile& tile, const Stage& stage, const Task& task,
                                   std::uint32_t count, Value* held) const {
    const auto line = locate<first_source_operand, Source::operands>(tile, task);
    if constexpr (Source::is_array) {
      each_below(count, source.phasors() + (line.of[0] + task.index() * pass.load_stride), pass.load_step,
                 [&](int k, const Value& element) { held[k] = element; });
    } else {
      const std::uint32_t step = stage.index_step * pass.position_step,
                          start = task.index() * pass.position_step;
      constexpr int depth = unrolls ? Source::depth : 1;
      each_of<max_radix / depth>(count, [&](int part) {
        const std::uint32_t first = part * depth;
        if (first >= count) return;
        std::uint32_t at[depth];
        unroll<depth>([&](int k) { at[k] = start + (first + k < count ? first + k : first) * step; });
        source.template read<depth>(held + first, line, steps, at);
      });
    }
    if (pass.sign < 0) each_of(count, [&](int k) { held[k].im = -held[k].im; });
  }

  [[gnu::always_inline]] void run(const Tile& tile, const Stage& stage, const Task& task) const {
    Slots<Value, max_radix> registers;
    Value* const held = registers.values;
    const std::uint32_t flags = stage.flags, radix = stage.radix;
    const std::uint32_t count = radix != 0 ? radix : ((tile.lines - 1 - task.line()) >> stage.line_shift) + 1;
    const Index slot_step = stage.slot_step;

    if ((flags & Stage::loads) != 0) {
      load(tile, stage, task, count, held);
    } else {
      each_below(count, tile.slots + task.slot(), slot_step,
                 [&](int k, const Value& slot) { held[k] = slot; });
    }

    // These arrive while the butterfly waits for its elements. A stage with no use for them gets some anyway.
    const std::uint32_t number = (flags & Stage::turns) != 0 ? position_of(tile, task) : task.powers();
    const Powers<T>* const table = pass.powers + (stage.first_powers + number);
    const Powers<T> powers[] = {table[0], table[stage.powers_pitch], table[2 * stage.powers_pitch]};
    const bool twiddles = (flags & (Stage::twiddles | Stage::turns)) != 0;
    if constexpr (unrolls) {
      transform(radix, held);
      if (twiddles) twiddle(radix, powers, held);
    } else {
      transform_in_loops(radix, twiddles, powers, held);
    }
    if ((flags & Stage::turns) != 0) {
      const Value root = pass.turns[task.index() * number * pass.turn_scale];
      each_of(count, [&](int k) { held[k] = held[k] * root; });
    }
    if ((flags & Stage::filters) != 0) {
      each_below(radix, pass.filter + (task.index() * pass.position_step + position_of(tile, task)),
                 stage.index_step * pass.position_step,
                 [&](int k, const Value& factor) { held[k] = conjugate(held[k] * factor); });
    }

    if ((flags & Stage::stores) != 0) {
      const Finisher<T>& finisher = pass.finisher;
      if (pass.is_scaled) each_of(count, [&](int k) { held[k] = scaled(held[k], finisher.scale); });
      Value* const out = static_cast<Value*>(static_cast<void*>(finisher.out)) +
                         (locate<result_operand>(tile, task).of[0] + task.index() * finisher.stride);
      each_below(count, out, pass.store_step, [&](int k, Value& element) { element = held[k]; });
    } else {
      each_below(count, tile.slots + task.slot(), slot_step, [&](int k, Value& slot) { slot = held[k]; });
    }
  }

  /// Finds the butterfly by halving the range of radices, after trying the largest.
  template <int low = 2, int high = max_radix>
  [[gnu::always_inline]] static void transform(std::uint32_t radix, Value* held) {
    constexpr int middle = high == max_radix ? high : (low + high + 1) / 2;
    if constexpr (low == high) {
      if (low != 2 || radix == 2) butterfly<T, low>(held);
    } else if (radix >= middle) {
      transform<middle, high>(radix, held);
    } else {
      transform<low, middle - 1>(radix, held);
    }
  }

  /// Multiplies each element by that power of a root which is its own number.
  [[gnu::always_inline]] static void twiddle(std::uint32_t radix, const Powers<T>* powers, Value* held) {
    const Powers<T>&low = powers[0], &middle = powers[1], &high = powers[2];
    const auto next_three = [&](Value* four, const Value& root) {
      four[1] = four[1] * (root * low.first);
      four[2] = four[2] * (root * low.second);
      four[3] = four[3] * (root * middle.first);
    };
    held[1] = held[1] * low.first;
    held[2] = held[2] * low.second;
    held[3] = held[3] * middle.first;
    held[4] = held[4] * middle.second;
    if (radix <= 5) return;
    next_three(held + 4, middle.second);
    if (radix <= 8) return;
    held[8] = held[8] * high.first;
    next_three(held + 8, high.first);
    if (radix <= 12) return;
    held[12] = held[12] * high.second;
    next_three(held + 12, high.second);
  }

  /// Both of those, term by term.
  static void transform_in_loops(std::uint32_t radix, bool twiddles, const Powers<T>* powers, Value* held) {
    const Value low[] = {{1, 0}, powers[0].first, powers[0].second, powers[1].first};
    const Value high[] = {{1, 0}, powers[1].second, powers[2].first, powers[2].second};
    Slots<Value, max_radix> given;
    for_each_rolled(radix, [&](Index j) { given.values[j] = held[j]; });
    for_each_rolled(radix, [&](Index k) {
      Value sum = given.values[0];
      for_each_rolled(radix - 1, [&](Index j) {
        sum = sum +
              given.values[j + 1] * small_roots<T>.of[radix][static_cast<std::uint32_t>((j + 1) * k) % radix];
      });
      held[k] = twiddles ? sum * (low[k % 4] * high[k / 4]) : sum;
    });
  }
};

/// The kernel for a device. A compiler that runs OpenCL on a CPU can take minutes over the unrolled one.
template <class T, class Source>
KernelDescriptor& tile_kernel(Device device) {
  constexpr std::uint32_t opencl = bit(Target::opencl) | bit(Target::spirv);
  if constexpr ((build_targets & opencl) != 0) {
    if (!device.is_gpu() && (bit(target_of(device)) & opencl) != 0)
      return descriptor<TileKernel<T, Source, false>, KernelTraits{.targets = opencl, .whole_groups = true}>;
  }
  return descriptor<TileKernel<T, Source>, gpu_body>;
}

}  // namespace kiln::detail::fourier::inline KILN_DETAIL_MODE
