// The GPU body of a transform: one kernel for every length, layout and kind.
//
// The stages decimate in frequency and work in place (Gentleman and Sande, "Fast Fourier transforms, for fun
// and profit", 1966), so one barrier lies between two of them. The first loads straight into registers and
// the last stores from them, and its tasks are in the order that undoes the reversal of digits.
#pragma once

#include "kiln/detail/algorithms/launching.hpp"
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

/// Calls `f(k, at[k * step])` for each `k` below `count`, with constants, and with one test for every four.
template <int first = 0, class Value, class F>
[[gnu::always_inline]] inline void each_below(std::uint32_t count, Value* at, Index step, const F& f) {
  const auto next = [&](int k) __attribute__((always_inline)) { f(k, *(at += k > 0 ? step : 0)); };
  if (count >= first + 4) {
    next(first), next(first + 1), next(first + 2), next(first + 3);
    if constexpr (first + 4 < max_radix) each_below<first + 4>(count, at, step, f);
  } else {
    if (count > first) next(first);
    if (count > first + 1) next(first + 1);
    if (count > first + 2) next(first + 2);
  }
}

template <class T, class Source>
struct TileKernel : TileArguments<T, Source> {
  using TileArguments<T, Source>::pass, TileArguments<T, Source>::source, TileArguments<T, Source>::steps,
      TileArguments<T, Source>::lines;
  using Value = Phasor<T>;

  void operator()() const {
    limit_registers<64 * sizeof(T) / 4>();
    const Item<1> item = current_item();
    const auto first_line = static_cast<std::uint32_t>(item.group(0)) * pass.tile_lines;
    const Tile tile{dynamic_local<Value>(item), first_line, lines.count - first_line, local_id_of(item)};
    for_each_task(tile, pass.gathering.pieces.tasks, [&](const Task& task) { gather(tile, task); });

    Value held[max_radix] = {};
    KILN_DETAIL_UNROLL(1)
    for (std::uint32_t number = 0; number < pass.stage_count; ++number) {
      item.barrier();
      const Stage& stage = pass.stages[number];
      for_each_task(tile, stage.tasks, [&](const Task& task) { run(tile, stage, task, held); });
    }

    if (pass.finishing.count == 0) return;
    item.barrier();
    for_each_task(tile, pass.finishing.tasks, [&](const Task& task) {
      const Index line = locate<result_operand>(tile, task).of[0];
      KILN_DETAIL_UNROLL(1)
      for (std::uint32_t k = task.index; k < pass.finishing.count; k += pass.finishing.step) {
        finish_piece(pass.finisher, line, k,
                     [&](std::uint32_t j) { return tile.slots[std::uint32_t{task.slot} + pass.slots[j]]; });
      }
    });
  }

 private:
  struct Tile {
    Value* slots;
    /// Its first line, and how many lines the launch has from there on.
    std::uint32_t first_line, lines;
    LocalId item;
  };

  template <class F>
  void for_each_task(const Tile& tile, const Tasks& tasks, const F& f) const {
    KILN_DETAIL_UNROLL(1)
    for (std::uint32_t number = tile.item.index; number < tasks.count; number += tile.item.count) {
      const Task task = pass.tasks[tasks.first + number];
      if (task.line < tile.lines) f(task);
    }
  }

  /// The offsets of a task's line for some operands. Each is found where it is needed, which saves registers.
  template <int first, int count = 1>
  Offsets<count> locate(const Tile& tile, const Task& task) const {
    std::uint32_t number = tile.first_line + task.line;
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
    constexpr int depth = Source::depth, batch = depth / 2;
    const Gathering<T>& plan = pass.gathering;
    const std::uint32_t position = position_of(tile, task);
    const auto line =
        locate<first_source_operand, Source::operands>(tile, task).advanced(-Index{position}, steps);
    const auto put = [&](std::uint32_t index, const Value& value) {
      const auto gaps = static_cast<std::uint32_t>(std::uint64_t{index} * plan.per_gap >> 32);
      if (index < plan.tile_length) tile.slots[task.slot + index + gaps * plan.gap] = value;
    };

    KILN_DETAIL_UNROLL(1)
    for (std::uint32_t first = task.index; first < plan.pieces.count; first += batch * plan.pieces.step) {
      // Repeating a piece, or reading some input in place of a missing one, keeps all loads in flight
      // together.
      std::uint32_t pieces[batch], elements[batch], wanted[depth], read[depth];
      unroll<batch>([&](int k) {
        pieces[k] = first + k * plan.pieces.step < plan.pieces.count ? first + k * plan.pieces.step : first;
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
      unroll<depth>([&](int k) { read[k] = wanted[k] < plan.inputs ? wanted[k] : 0; });
      Value values[depth];
      source.read(values, line, steps, read);
      unroll<depth>([&](int k) {
        values[k] = wanted[k] < plan.inputs ? Value{values[k].re, values[k].im * pass.sign} : Value{0, 0};
      });
      if (plan.has_real_ends) {
        unroll<batch>([&](int k) {
          if (elements[k] == 0) values[2 * k].im = values[2 * k + 1].im = 0;
        });
      }

      if (plan.reading == Reading::folded) {
        unroll<batch>([&](int k) { fold(values[2 * k], values[2 * k + 1], plan.roots[elements[k]]); });
      } else if (plan.reading == Reading::packed) {
        unroll<batch>([&](int k) { values[2 * k].im = values[2 * k + 1].re; });
      } else if (plan.reading == Reading::chirp) {
        unroll<batch>([&](int k) { values[2 * k] = values[2 * k] * plan.chirp[entry(k)]; });
      } else if (plan.reading == Reading::taps) {
        unroll<batch>([&](int k) { values[2 * k] = plan.taps[entry(k)](values[2 * k], values[2 * k + 1]); });
      }
      unroll<batch>([&](int k) {
        put(pieces[k], values[2 * k]);
        put(plan.other_start + plan.second_scale * pieces[k], values[2 * k + 1]);
      });
    }
  }

  [[gnu::always_inline]] void run(const Tile& tile, const Stage& stage, const Task& task, Value* held) const {
    const std::uint32_t flags = stage.flags, radix = stage.radix;
    const std::uint32_t count = radix != 0 ? radix : ((tile.lines - 1 - task.line) >> stage.line_shift) + 1;
    const Index slot_step = stage.slot_step;

    if (Source::is_array && (flags & Stage::loads) != 0) {
      if constexpr (Source::is_array) {
        const Value* const in = source.phasors() + (locate<first_source_operand>(tile, task).of[0] +
                                                    task.index * pass.load_stride);
        each_below(count, in, pass.load_step, [&](int k, const Value& element) { held[k] = element; });
        if (pass.sign < 0) unroll<max_radix>([&](int k) { held[k].im = -held[k].im; });
      }
    } else {
      each_below(count, tile.slots + task.slot, slot_step, [&](int k, const Value& slot) { held[k] = slot; });
    }

    transform(radix, held);
    if ((flags & (Stage::twiddles | Stage::turns)) != 0) {
      std::uint32_t number = task.powers;
      if ((flags & Stage::turns) != 0) {
        number = position_of(tile, task);
        const Value root = pass.turns[task.index * number * pass.turn_scale];
        unroll<max_radix>([&](int k) { held[k] = held[k] * root; });
      }
      twiddle(radix, pass.powers + (stage.first_powers + number), stage.powers_pitch, held);
    }
    if ((flags & Stage::filters) != 0) {
      each_below(radix, pass.filter + (task.index * pass.position_step + position_of(tile, task)),
                 stage.index_step * pass.position_step,
                 [&](int k, const Value& factor) { held[k] = conjugate(held[k] * factor); });
    }

    if ((flags & Stage::stores) != 0) {
      const Finisher<T>& finisher = pass.finisher;
      if (pass.is_scaled) unroll<max_radix>([&](int k) { held[k] = scaled(held[k], finisher.scale); });
      Value* const out = static_cast<Value*>(static_cast<void*>(finisher.out)) +
                         (locate<result_operand>(tile, task).of[0] + task.index * finisher.stride);
      each_below(count, out, pass.store_step, [&](int k, Value& element) { element = held[k]; });
    } else {
      each_below(count, tile.slots + task.slot, slot_step, [&](int k, Value& slot) { slot = held[k]; });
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
  [[gnu::always_inline]] static void twiddle(std::uint32_t radix, const Powers<T>* powers,
                                             std::uint32_t pitch, Value* held) {
    const Powers<T> low = powers[0], middle = powers[pitch], high = powers[2 * pitch];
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
};

}  // namespace kiln::detail::fourier::inline KILN_DETAIL_MODE
