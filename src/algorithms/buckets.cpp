// Moves records to their buckets with AVX-512.
#if defined(__x86_64__)
#define HWY_BASELINE_TARGETS HWY_AVX3
#endif
#include "algorithms/buckets.hpp"

#include "algorithms/highway.hpp"

namespace kiln::detail {
namespace {

template <class Record>
HWY_ATTR Index compress(const std::uint32_t* buckets, const Record* records, Index count,
                        std::span<Record*> next) {
  namespace hn = hwy::HWY_NAMESPACE;
  // Highway compresses 32-bit lanes fastest, so a longer record is two lanes with the same bucket.
  const hn::ScalableTag<std::uint32_t> words;
  const hn::ScalableTag<Record> whole_records;
  const hn::Rebind<std::uint32_t, decltype(whole_records)> numbers;
  const auto lanes = static_cast<Index>(hn::Lanes(whole_records));
  const Index whole = count / lanes * lanes;
  for (std::uint32_t bucket = 0; bucket < next.size(); ++bucket) {
    Record* to = next[bucket];
    for (Index i = 0; i < whole; i += lanes) {
      hn::Vec<decltype(words)> wanted;
      if constexpr (sizeof(Record) == 4) {
        wanted = hn::LoadU(numbers, buckets + i);
      } else {
        wanted =
            hn::DupEven(hn::BitCast(words, hn::PromoteTo(whole_records, hn::LoadU(numbers, buckets + i))));
      }
      const auto own = hn::Eq(wanted, hn::Set(words, bucket));
      const std::size_t kept = hn::CountTrue(words, own);
      // Compressing straight to memory would be slow on some processors.
      hn::BlendedStore(hn::Compress(hn::BitCast(words, hn::LoadU(whole_records, records + i)), own),
                       hn::FirstN(words, kept), words, reinterpret_cast<std::uint32_t*>(to));
      to += kept * sizeof(std::uint32_t) / sizeof(Record);
    }
    next[bucket] = to;
  }
  return whole;
}

}  // namespace

template <class Record>
Index compress_by_bucket(const std::uint32_t* buckets, const Record* records, Index count,
                         std::span<Record*> next) {
  return compress(buckets, records, count, next);
}

template Index compress_by_bucket(const std::uint32_t*, const std::uint32_t*, Index,
                                  std::span<std::uint32_t*>);
template Index compress_by_bucket(const std::uint32_t*, const std::uint64_t*, Index,
                                  std::span<std::uint64_t*>);

}  // namespace kiln::detail
