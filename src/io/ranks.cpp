// Errors and small values travel in reductions, the one collective operation that a network offers.
#include "io/ranks.hpp"

#include <cstring>

#include "patterns/split/state.hpp"
#include "runtime/support.hpp"

namespace kiln::io {
namespace {

/// Combines records that start with a byte which says whether they are filled. `op` points to their size.
void keep_first_filled(const void* op, const void* earlier, void* later) {
  if (*static_cast<const char*>(earlier) != 0)
    std::memcpy(later, earlier, *static_cast<const std::size_t*>(op));
}

/// The `size` bytes of the lowest rank that is `filled`, or else zeros.
std::string first_filled(detail::SplitState& split, bool filled, const void* bytes, std::size_t size) {
  std::string record(1 + size, '\0');
  record[0] = static_cast<char>(filled);
  if (filled) std::memcpy(&record[1], bytes, size);
  const std::size_t record_size = record.size();
  split.communicate(
      [&] { split.network->combine_all(record.data(), {record_size, &keep_first_filled, &record_size}); });
  return record.substr(1);
}

}  // namespace

Ranks::Ranks(const detail::SplitStorage& array) : split_(*array.split) {}

int Ranks::own() const { return split_.network ? split_.network->process() : 0; }
int Ranks::count() const { return split_.network ? split_.network->process_count() : 1; }

void Ranks::agree(const char* operation, const std::string& claim) const {
  split_.agree_on(operation, claim);
}

void Ranks::on_each(const std::function<void()>& step) const {
  if (count() == 1) return step();
  std::string own_error;
  try {
    step();
  } catch (const std::exception& error) {
    own_error = runtime::concat("on rank ", own(), ", ", error.what());
  }
  if (const std::string first_error = share(own_error); !first_error.empty()) throw Error(first_error);
}

void Ranks::on_first(const std::function<void()>& step) const {
  on_each([&] {
    if (is_first()) step();
  });
}

std::string Ranks::share(const std::string& bytes) const {
  if (count() == 1) return bytes;
  std::size_t size = bytes.size();
  size = detail::from_bytes<std::size_t>(first_filled(split_, size > 0, &size, sizeof size).data());
  // The lowest rank that has any bytes is also the lowest that has so many.
  return size == 0 ? std::string() : first_filled(split_, bytes.size() == size, bytes.data(), size);
}

}  // namespace kiln::io
