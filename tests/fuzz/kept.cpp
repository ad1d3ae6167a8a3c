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
};

std::span<const Case> fuzz::cases() { return all_cases; }
