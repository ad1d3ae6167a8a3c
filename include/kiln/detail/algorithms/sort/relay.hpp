// The passes of a sort write in turn to the result and to one spare copy, so that the last writes the result.
#pragma once

#include "kiln/arrays/array.hpp"
#include "kiln/detail/algorithms/sort/order.hpp"

namespace kiln::detail {

template <class K, class V>
class Relay {
 public:
  Relay(const Submission& submission, const SortPass<K, V>& whole, Index size, int passes)
      : whole_(whole), passes_(passes) {
    if (passes == 1) return;
    keys_ = Array<K>(size, submission.queue().device());
    if constexpr (SortPass<K, V>::has_payload) values_ = Array<V>(size, submission.queue().device());
  }

  SortPass<K, V> operator[](int pass) const {
    return {pass == 0 ? whole_.keys_in : keys_after(pass - 1), keys_after(pass),
            pass == 0 ? whole_.values_in : values_after(pass - 1), values_after(pass)};
  }

 private:
  bool writes_result(int pass) const { return (passes_ - pass) % 2 == 1; }
  K* keys_after(int pass) const { return writes_result(pass) ? whole_.keys_out : keys_.data(); }
  V* values_after(int pass) const { return writes_result(pass) ? whole_.values_out : values_.data(); }

  SortPass<K, V> whole_;
  int passes_;
  Array<K> keys_;
  Array<V> values_;
};

}  // namespace kiln::detail
