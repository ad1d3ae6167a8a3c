// Keeps copies of kernels' strings, which must outlast the library that launched them.
#include "runtime/launch/texts.hpp"

#include <deque>
#include <mutex>
#include <string>
#include <unordered_map>

#include "kiln/detail/abi/records.hpp"
#include "kiln/runtime/mutex.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

/// A program that makes up a label for each launch must not run out of memory.
constexpr std::size_t max_labels = 1 << 16;

struct Tables {
  detail::Mutex mutex;
  std::unordered_map<std::uint64_t, std::string> texts;
  std::deque<std::string> labels{""};
  std::unordered_map<std::string_view, std::uint32_t> label_ids{{"", 0}};
};

}  // namespace

void add_text(std::uint64_t id, std::string_view text) {
  auto& tables = immortal<Tables>();
  const std::scoped_lock lock(tables.mutex);
  tables.texts.try_emplace(id, text);
}

std::uint64_t add_text(std::string_view text) {
  const std::uint64_t id = detail::text_id(text.data(), text.size());
  add_text(id, text);
  return id;
}

const char* find_text(std::uint64_t id) {
  auto& tables = immortal<Tables>();
  const std::scoped_lock lock(tables.mutex);
  const auto found = tables.texts.find(id);
  return found == tables.texts.end() ? nullptr : found->second.c_str();
}

std::string_view text_of(std::uint64_t id) {
  const char* text = find_text(id);
  return text == nullptr ? "(unknown text)" : text;
}

std::uint32_t add_label(std::string_view label) {
  auto& tables = immortal<Tables>();
  const std::scoped_lock lock(tables.mutex);
  if (const auto found = tables.label_ids.find(label); found != tables.label_ids.end()) return found->second;
  if (tables.labels.size() == max_labels) return 0;
  const auto id = static_cast<std::uint32_t>(tables.labels.size());
  tables.label_ids.emplace(tables.labels.emplace_back(label), id);
  return id;
}

std::string_view find_label(std::uint32_t id) {
  auto& tables = immortal<Tables>();
  const std::scoped_lock lock(tables.mutex);
  return tables.labels[id < tables.labels.size() ? id : 0];
}

}  // namespace kiln::runtime
