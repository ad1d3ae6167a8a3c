// Runs tiles in the layouts of AMD's chips on `check`, with a model in place of each matrix instruction.
//
// The model's places are those that AMD's Matrix Instruction Calculator prints for each instruction. It takes
// its operands as compiler/targets/amdgcn/matrices.cpp passes them.
#include <gtest/gtest.h>

#include <array>

#include "compiler/targets/amdgcn/matrix_units.hpp"
#include "tile_cases.hpp"

namespace {

using kiln::compiler::amdgcn::matrix_unit;
using kiln::compiler::amdgcn::MatrixFamily;
using kiln::detail::MatrixType;

MatrixFamily family = MatrixFamily::none;
int steps_taken = 0;

bool is_rdna() { return family >= MatrixFamily::rdna3; }

struct Register {
  int lane, number;
};

/// D[i][j] += A[i][k] * B[k][j], for i and j below 16.
struct Instruction {
  MatrixType type;

  int terms() const {
    if (type == MatrixType::tf32 && family == MatrixFamily::cdna3) return 8;
    if (type == MatrixType::float32 || type == MatrixType::tf32 || type == MatrixType::float64) return 4;
    return type == MatrixType::int8 && (family == MatrixFamily::cdna3 || family == MatrixFamily::cdna4) ? 32
                                                                                                        : 16;
  }
  int terms_in_lane() const { return terms() / (is_rdna() ? 2 : 4); }

  /// Of A[i][k], and of B[k][i]. On RDNA 3 that is before the halves of the wavefront are joined.
  Register factor(int i, int k) const {
    if (family == MatrixFamily::rdna4 && type != MatrixType::int8 && type != MatrixType::uint8)
      return {16 * (k / 4 % 2) + i, 4 * (k / 8) + k % 4};
    return {16 * (k / terms_in_lane()) + i, k % terms_in_lane()};
  }

  Register sum(int i, int j) const {
    if (family == MatrixFamily::rdna3) return {16 * (i % 2) + j, i / 2};
    if (family == MatrixFamily::rdna4) return {16 * (i / 8) + j, i % 8};
    return type == MatrixType::float64 ? Register{16 * (i % 4) + j, i / 4}
                                       : Register{16 * (i / 4) + j, i % 4};
  }
};

template <class T, class Sum>
void run_step(MatrixType type, void* sums, const void* left, const void* right) {
  struct Operands {
    const T *a, *b;
  };
  static thread_local std::array<Operands, kiln::detail::max_group_items> posted;
  const int item = static_cast<int>(kiln::detail::kiln_local_id(0)), lane = item % (is_rdna() ? 32 : 64);
  const Operands* lanes = &posted[item - lane];
  posted[item] = {static_cast<const T*>(right), static_cast<const T*>(left)};
  kiln::detail::kiln_subgroup_barrier();
  const Instruction instruction{type};
  const int count = static_cast<int>(matrix_unit(family)[type].depth) / instruction.terms();
  for (int i = 0; i < 16; ++i) {
    const int j = lane % 16;
    const Register d = instruction.sum(i, j);
    for (int term = 0; d.lane == lane && term < count * instruction.terms(); ++term) {
      const int k = term % instruction.terms(),
                first = term / instruction.terms() * instruction.terms_in_lane();
      const Register a = instruction.factor(i, k), b = instruction.factor(j, k);
      static_cast<Sum*>(sums)[d.number] += static_cast<Sum>(lanes[a.lane].a[first + a.number]) *
                                           static_cast<Sum>(lanes[b.lane].b[first + b.number]);
    }
  }
  kiln::detail::kiln_subgroup_barrier();
}

}  // namespace

namespace kiln::detail {

std::uint32_t kiln_matrix_unit(MatrixQuery query, MatrixType type) noexcept {
  return matrix_unit(family).answer(query, type);
}

void kiln_matrix_step(MatrixType type, void* sums, std::uint32_t /*row_step*/, const void* left,
                      const void* right) {
  __atomic_add_fetch(&steps_taken, 1, __ATOMIC_RELAXED);
  if (type == MatrixType::float16) return run_step<half, float>(type, sums, left, right);
  if (type == MatrixType::int8) return run_step<std::int8_t, int>(type, sums, left, right);
  if (type == MatrixType::float64) return run_step<double, double>(type, sums, left, right);
  run_step<float, float>(type, sums, left, right);
}

}  // namespace kiln::detail

namespace {

using namespace tile_cases;

class AmdModel : public testing::TestWithParam<MatrixFamily> {
 protected:
  void SetUp() override {
    family = GetParam();
    kiln::set_device(is_rdna() ? "check" : "check:2");
    ASSERT_EQ(kiln::current_device().capabilities().subgroup_width, is_rdna() ? 32 : 64);
  }

  template <class T, class Sum, Case how>
  static void expect_right() {
    steps_taken = 0;
    EXPECT_EQ(
        (product<T, Sum, how>(how.m - 1, how.n, how.k + 3, Strides::aligned, Strides::odd, Strides::aligned)),
        "");
    const bool has_instruction =
        matrix_unit(family)[kiln::detail::matrix_type<T, Sum>(how.precision)].depth != 0;
    EXPECT_EQ(steps_taken != 0, has_instruction);
  }
};

INSTANTIATE_TEST_SUITE_P(On, AmdModel,
                         testing::Values(MatrixFamily::cdna2, MatrixFamily::cdna3, MatrixFamily::rdna3,
                                         MatrixFamily::rdna4));

TEST_P(AmdModel, MultipliesEachType) {
  expect_right<kiln::half, float, Case{32, 32, 32, 128, 2, In::rows, In::columns, 2}>();
  expect_right<kiln::half, float, Case{24, 20, 20, 0, 1, In::tile, In::tile}>();
  expect_right<std::int8_t, int, Case{16, 16, 48, 64, 1, In::tile, In::rows}>();
  expect_right<float, float, Case{16, 16, 16, 0, 1, In::window, In::window, 0, kiln::Precision::tf32}>();
  expect_right<double, double, Case{16, 24, 8, 0, 1, In::columns, In::rows}>();
}

TEST_P(AmdModel, ReducesRows) { EXPECT_EQ((row_functions<20, 13, 0>(Strides::odd)), ""); }

}  // namespace
