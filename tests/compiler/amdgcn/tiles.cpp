// RUN: rm -rf %t && %kiln-cxx -DKILN_TARGETS=9 -mllvm -kiln-hip-arch=gfx90a,gfx942,gfx1100,gfx1201 -mllvm -kiln-dump=%t -c %s -o %t.o
// DEFINE: %{show} = sh -c 'llvm-readelf --notes "$0" && llvm-objdump -d "$0"'
// RUN: %{show} %t/*.gfx90a.hsaco | FileCheck %s --check-prefixes=CHECK,CDNA2
// RUN: %{show} %t/*.gfx942.hsaco | FileCheck %s --check-prefixes=CHECK,CDNA3
// RUN: %{show} %t/*.gfx1100.hsaco | FileCheck %s --check-prefixes=CHECK,RDNA,RDNA3
// RUN: %{show} %t/*.gfx1201.hsaco | FileCheck %s --check-prefixes=CHECK,RDNA
#include "kiln/detail/abi/descriptor.hpp"
#include "kiln/group/tile.hpp"

using namespace kiln;

// CHECK: .private_segment_fixed_size: 0
// CDNA2-DAG: v_mfma_f32_16x16x16f16
// CDNA2-DAG: v_mfma_f32_16x16x16bf16_1k
// CDNA2-DAG: v_mfma_f32_16x16x4f32
// CDNA2-DAG: v_mfma_f64_16x16x4f64
// CDNA2-DAG: v_mfma_i32_16x16x16i8
// CDNA3-DAG: v_mfma_f32_16x16x16_f16
// CDNA3-DAG: v_mfma_f32_16x16x16_bf16
// CDNA3-DAG: v_mfma_f32_16x16x8_xf32
// CDNA3-DAG: v_mfma_f64_16x16x4_f64
// CDNA3-DAG: v_mfma_i32_16x16x32_i8
// RDNA-DAG: v_wmma_f32_16x16x16_f16
// RDNA-DAG: v_wmma_f32_16x16x16_bf16
// RDNA-DAG: v_wmma_i32_16x16x16_iu8
// RDNA3-DAG: v_permlanex16_b32
template <class T, class Sum, Precision precision = Precision::full>
void square(const Item<1>& item) {
  const LocalTile<T, 16, 16> a(item);
  const LocalTile<Sum, 16, 16> result(item);
  Tile<Sum, 16, 16> sums(item.subgroup());
  item.barrier();
  sums.template multiply_add<precision>(a, a);
  sums.store(result);
  item.barrier();
  a(item.local(0) / 16, item.local(0) % 16) = static_cast<T>(result(0, item.local(0) % 16));
}

struct Products {
  void operator()() const {
    const Item<1> item = detail::current_item();
    square<half, float>(item);
    square<bfloat16, float>(item);
    square<float, float, Precision::tf32>(item);
    square<double, double>(item);
    square<std::int8_t, int>(item);
  }
};

constexpr detail::KernelTraits traits{
    .targets = bit(detail::Target::hip), .group_x = 64, .group_y = 1, .group_z = 1, .whole_groups = true};
void* used = &detail::descriptor<Products, traits>;
