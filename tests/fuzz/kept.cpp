// Random kernels that a lowering once got wrong, shrunk.
#include "harness.hpp"

using namespace fuzz;

// clang-format off
constexpr Case all_cases[] = {
  // Intel's CPU runtime drops the stores that zero `records` unless the SPIR-V marks the start of its lifetime.
  make_case<Form::fixed_grid, 4, 16>("seed 5107", [](Item<2> item, Io io) {
    u16 u0 = u16(io.input(item.group_linear() + 0));
    u8 u1 = u8(io.input(item.group_linear() + 1));
    u8 v0 = u8(io.input(item.global_linear() + 0));
    i16 v1 = i16(io.input(item.global_linear() + 1));
    i64 v2 = i64(io.input(item.global_linear() + 2));
    u32 numbers[5] = {};
    Record records[3] = {};
    const kiln::Local<i64, 4, 16> tile(item);
    tile(item.local()) = i64(io.input(item.global_linear() + 9));
    const Board<2> board{item, io.boards};
    board(item.local()) = u32(io.input(item.global_linear() + 9));
    item.barrier();
  {
    {
      mix(v2, kiln::group_inclusive_scan(item, u32(tile(item.local()))));
    }
    io.emit(item, at(records, v1).word);
  }}),
  // The sum of zero reaches the lowerings as an `or`, which Metal lacks in 64 bits.
  make_case<Form::loop, 4, 16>("seed 5221", [](Item<2> item, Io io) {
    u32 v2 = u32(io.input(item.global_linear() + 2));
  {
    io.count_wide(sub<u64>(v2, v2));
    io.emit(item, v2);
  }}),
  // The last of nine items is alone in a masked store, which LLVM's AVX-512 code made too wide.
  make_case<Form::fixed_range, 37>("idioms 372", [](Item<1> item, Io io) {
    u32 u0 = u32(io.input(item.group_linear() + 0));
    u16 u1 = u16(io.input(item.group_linear() + 1));
    u8 v0 = u8(io.input(item.global_linear() + 0));
    u16 v1 = u16(io.input(item.global_linear() + 1));
    u64 v2 = u64(io.input(item.global_linear() + 2));
    const kiln::Local<u16, 37> tile(item);
    tile(item.local()) = u16(io.input(item.global_linear() + 9));
    const Board<1> board{item, io.boards};
    board(item.local()) = u32(io.input(item.global_linear() + 9));
    item.barrier();
  {
    item.barrier();
    if ((i16(item.local(0) + -3) <= i16(below(sub<i32>(item.group_size(0), i64{3}), 24) + -3 - 2))) mix(board(item.local()), v0);
    item.barrier();
  }}),
  // Intel's CPU runtime aborts on subgroups beside an empty loop that it cannot tell will end.
  make_case<Form::range, 5, 7>("seed 5992", [](Item<2> item, Io io) {
    i16 u0 = i16(io.input(item.group_linear() + 0));
    i16 u1 = i16(io.input(item.group_linear() + 1));
    u8 v0 = u8(io.input(item.global_linear() + 0));
    u64 v1 = u64(io.input(item.global_linear() + 1));
    u64 v2 = u64(io.input(item.global_linear() + 2));
    const kiln::Local<i64, 5, 7> tile(item);
    tile(item.local()) = i64(io.input(item.global_linear() + 9));
    const Board<2> board{item, io.boards};
    board(item.local()) = u32(io.input(item.global_linear() + 9));
    item.barrier();
  {
    if ((i64(u0) > i64(1))) {
      for (u32 n = u32(below(1, 70)), i0 = u32(item.local_linear()); i0 < n; i0 += u32(item.group_size())) {
      }
    } else {
      count_by_broadcast(item, io, v0);
    }
  }}),
  // The optimizer of Intel's CPU runtime leaves `tile` in one place for all groups.
  make_case<Form::range, 64>("seed 4413", [](Item<1> item, Io io) {
    i16 u0 = i16(io.input(item.group_linear() + 0));
    u16 u1 = u16(io.input(item.group_linear() + 1));
    i32 v0 = i32(io.input(item.global_linear() + 0));
    i32 v1 = i32(io.input(item.global_linear() + 1));
    u8 v2 = u8(io.input(item.global_linear() + 2));
    const kiln::Local<i16, 64> tile(item);
    tile(item.local()) = i16(io.input(item.global_linear() + 9));
    const Board<1> board{item, io.boards};
    board(item.local()) = u32(io.input(item.global_linear() + 9));
    const kiln::Local<i8, 64> bins(item);
    bins(item.local()) = i8(io.input(item.global_linear() + 9));
    item.barrier();
  {
    { u16 i0 = u16(below(2, 4));
    do {
      for (i64 n = i64(below(io.input(1), 6)), i1 = 0; i1 < n; ++i1) {
        if ((item.global(0) == 0)) {
          io.emit(item, bins(mirror_slot(item)));
        } else {
        }
      }
      io.count(1, 1);
      io.emit(item, tile(any_slot(item, ((i64(item.local(0) + -3) == i64(below(modulo<u8>(u0, item.group(0)), 24) + -3 - 2)) ? i64(item.group_size(0)) : i64(item.global(0))))));
    } while (i0-- != 0); }
  }}),
  // It also reads the scan's local memory once, before the loop and its barriers.
  make_case<Form::fixed_grid, 2, 3, 2, 5>("seed 4996", [](Item<4> item, Io io) {
    i32 u0 = i32(io.input(item.group_linear() + 0));
    i16 u1 = i16(io.input(item.group_linear() + 1));
    u8 v0 = u8(io.input(item.global_linear() + 0));
    i32 v1 = i32(io.input(item.global_linear() + 1));
    i32 v2 = i32(io.input(item.global_linear() + 2));
    u16 numbers[5] = {};
    Record records[3] = {};
    const kiln::Local<i8, 2, 3, 2, 5> tile(item);
    tile(item.local()) = i8(io.input(item.global_linear() + 9));
    const Board<4> board{item, io.boards};
    board(item.local()) = u32(io.input(item.global_linear() + 9));
    item.barrier();
  {
    for (i64 i0 = i64(below(io.disguise(item, 1), 20)); i0 > 0; i0 /= 2) {
      mix(v1, kiln::group_inclusive_scan(item, u32(1)));
    }
    io.emit(item, v1);
  }}),
  // At -O0 one pointer is to `numbers` or `tile`, and that runtime's vectorizer gets its private address wrong.
  make_case<Form::fixed_range, 3, 8>("seed 7427", [](Item<2> item, Io io) {
    i32 u0 = i32(io.input(item.group_linear() + 0));
    u8 u1 = u8(io.input(item.group_linear() + 1));
    u32 v0 = u32(io.input(item.global_linear() + 0));
    u64 v1 = u64(io.input(item.global_linear() + 1));
    u16 v2 = u16(io.input(item.global_linear() + 2));
    u16 numbers[5] = {};
    Record records[3] = {};
    const kiln::Local<i16, 3, 8> tile(item);
    tile(item.local()) = i16(io.input(item.global_linear() + 9));
    const Board<2> board{item, io.boards};
    board(item.local()) = u32(io.input(item.global_linear() + 9));
    const kiln::Local<Record, 3, 8> shelf(item);
    shelf(item.local()) = make_record(v0, v1);
    item.barrier();
  {
    switch (below(u0, 5)) {
    case 0: {
      for (u16 i0 = u16(below(v2, 20)); i0 > 0; i0 /= 2) {
        set(at(numbers, i64{100}), tile(item.local()));
      }
    } break;
    case 1: case 3: {
    }
    default: {
      count_by_shuffle(item, io, 1);
    } break;
    }
    for (u32 i0 = u32(below(io.input(item.global_linear()), 20)); i0 > 0; i0 /= 2) {
      v0 = sub<u32>(v0, 1);
    }
    io.emit(item, v2);
    io.emit(item, at(numbers, v0));
  }}),
};

std::span<const Case> fuzz::cases() { return all_cases; }
