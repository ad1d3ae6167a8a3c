// Every solver at sizes on both sides of those at which its method changes.
#pragma once

#include "linalg_cases.hpp"

namespace conformance::linalg {

/// For `--gtest_output=json`.
template <class T>
void record_worst(const Cases<T>& cases) {
  testing::Test::RecordProperty("worst_units", std::to_string(cases.worst()));
}

template <class T>
void sweep_small() {
  Cases<T> cases;
  for (const Index order : {0, 1, 2, 3, 4, 7, 8, 9, 16, 17, 33}) {
    cases.solve(order, 1 + order % 3);
    cases.eig(order);
    cases.cholesky(order, order % 2 == 0 ? 1 : 40);
    cases.eigh(order, any, order % 2 == 0 ? kiln::Triangle::lower : kiln::Triangle::upper);
    for (const auto& [rows, columns] :
         {kiln::Shape(order, order), kiln::Shape(order, 5), kiln::Shape(5, order)}) {
      const auto basis = order % 2 == 0 ? kiln::Basis::complete : kiln::Basis::reduced;
      cases.lu(rows, columns);
      cases.qr(rows, columns, any, basis);
      cases.svd(rows, columns, any, basis);
      cases.qr_solve(rows, columns, 3);
    }
  }
  if (void* const library = dlopen("libopenblas.so.0", RTLD_NOW)) cases.compare_with_lapack(library, 24);
  record_worst(cases);
}

/// Single matrices, which a vendor's library takes, and batches.
template <class T>
void sweep_blocks(const std::vector<Spectrum>& invertible, const std::vector<Spectrum>& spectra) {
  Cases<T> cases;
  for (const Index order : {64, 65, 97, 130}) {
    cases.solve(order, order % 2 == 0 ? 2 : 100, invertible);
    cases.cholesky(order, 20, invertible);
  }
  for (const auto& [rows, columns] : {kiln::Shape(130, 70), kiln::Shape(70, 130), kiln::Shape(1100, 35)}) {
    cases.lu(rows, columns, spectra);
    cases.qr(rows, columns, spectra);
    cases.qr_solve(rows, columns, 2);
  }
  cases.qr(5000, 3, spectra);
  cases.qr(270, 40, spectra, kiln::Basis::complete);
  cases.eigh(70, spectra);
  cases.eig(70, {Spectrum::even});
  cases.svd(66, 66, spectra);
  cases.svd(67, 300, spectra);
  record_worst(cases);
}

template <class T>
void sweep_large() {
  Cases<T> cases;
  cases.solve(530, 3, {Spectrum::ill_conditioned});
  cases.lu(600, 390, {Spectrum::deficient});
  cases.cholesky(390, 3, {Spectrum::ill_conditioned});
  cases.qr(400, 390, {Spectrum::huge});
  cases.qr_solve(390, 400, 2);
  cases.eig(160, {Spectrum::even});
  for (const Spectrum spectrum : {Spectrum::ill_conditioned, Spectrum::repeated, Spectrum::deficient}) {
    cases.eigh(260, {spectrum});
    cases.svd(260, spectrum == Spectrum::repeated ? 290 : 260, {spectrum});
  }
  record_worst(cases);
}

/// At this size a vendor's library takes a single matrix.
template <class T>
void fail_large() {
  constexpr Index order = 600;
  Batch batch(2, Dense(order, order, 1));
  batch[1](order - 2, order - 2) = 0;
  const auto a = Cases<T>::upload(batch);
  EXPECT_TRUE(fails_with({"matrix 1 of the batch is singular"}, [&] { return kiln::inv(a); }));
  EXPECT_TRUE(fails_with({"matrix 1 of the batch is not positive"}, [&] { return kiln::cholesky(a); }));
  EXPECT_TRUE(holds(kiln::det(a), {T(1), T(0)}));
  const auto last = a.slice(kiln::Slice{1, 2});
  EXPECT_TRUE(fails_with({"matrix 0 of the batch is singular"}, [&] { return kiln::inv(last); }));
  EXPECT_TRUE(fails_with({"matrix 0 of the batch is not positive"}, [&] { return kiln::cholesky(last); }));
  EXPECT_TRUE(holds(kiln::det(last), {T(0)}));
  batch[0](order - 1, 3) = std::nan("");
  const auto bad = Cases<T>::upload({batch[0]});
  EXPECT_TRUE(fails_with({"matrix 0 of the batch is not positive"}, [&] { return kiln::cholesky(bad); }));
  EXPECT_TRUE(fails_with({"matrix 0 of the batch holds a NaN"}, [&] { return kiln::eigh(bad); }));
  EXPECT_TRUE(fails_with({"matrix 0 of the batch holds a NaN"}, [&] { return kiln::svd(bad); }));
  // A library's search for a pivot may pass over a NaN, and then find only zeros.
  try {
    EXPECT_TRUE(std::isnan(std::abs(kiln::inv(bad).get(0, order - 1, 3))));
  } catch (const kiln::Error& error) {
    EXPECT_TRUE(contains_all(error.what(), {"matrix 0 of the batch is singular"}));
  }
  EXPECT_TRUE(std::isnan(std::abs(kiln::qr(bad).r.get(0, 3, 3))));
}

}  // namespace conformance::linalg

#define KILN_LINALG_SWEEPS(Suite, T)                                                                     \
  KILN_DEVICE_FORM_SUITE(Suite);                                                                         \
  TEST_P(Suite, Small) { sweep_small<T>(); }                                                             \
  TEST_P(Suite, SingleInBlocks) { sweep_blocks<T>({Spectrum::ill_conditioned}, {Spectrum::deficient}); } \
  TEST_P(Suite, BatchInBlocks) { sweep_blocks<T>(regular, any); }                                        \
  TEST_P(Suite, Large) {                                                                                 \
    if (scaled(1, 0) == 0) GTEST_SKIP() << "its items are imitated";                                     \
    sweep_large<T>();                                                                                    \
    fail_large<T>();                                                                                     \
  }
