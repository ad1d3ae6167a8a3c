// One reduction over all processes, of a record whose size depends on nothing that they could disagree about.
#include "patterns/split/agreement.hpp"

#include <charconv>
#include <cstring>
#include <vector>

#include "kernel/describe.hpp"

namespace kiln::detail {
namespace {

/// What one process says. A long text is cut short, but all of it goes into the digest.
struct Statement {
  int process = -1;
  std::uint64_t digest = 0;
  char text[240] = {};

  Statement() = default;
  Statement(int process, const std::string& whole) : process(process), digest(digest_of(whole)) {
    whole.copy(text, sizeof text - 1);
  }

  bool exists() const { return process >= 0; }
  std::string quoted() const { return "rank " + std::to_string(process) + " has " + text; }
};

/// Of a run of processes: what the first claims, the first claim that differs, and the first objection.
struct Poll {
  Statement first, dissent, objection;
};

void merge_polls(const void* /*op*/, const void* earlier, void* later) {
  Poll all, next;
  std::memcpy(&all, earlier, sizeof all);
  std::memcpy(&next, later, sizeof next);
  if (!all.dissent.exists()) all.dissent = next.first.digest != all.first.digest ? next.first : next.dissent;
  if (!all.objection.exists()) all.objection = next.objection;
  std::memcpy(later, &all, sizeof all);
}

/// What follows each value of `combine_if_alike`.
struct Trailer {
  std::uint64_t digest;
  std::uint64_t differs;
};

Trailer trailer_of(const void* record, const Combiner& combiner) {
  Trailer trailer{};
  std::memcpy(&trailer, static_cast<const std::byte*>(record) + combiner.bytes, sizeof trailer);
  return trailer;
}

void combine_with_trailers(const void* op, const void* earlier, void* later) {
  const auto& combiner = *static_cast<const Combiner*>(op);
  const Trailer first = trailer_of(earlier, combiner);
  Trailer both = trailer_of(later, combiner);
  both.differs |= first.differs | (first.digest ^ both.digest);
  if (both.differs == 0) combiner.combine(combiner.op, earlier, later);
  std::memcpy(static_cast<std::byte*>(later) + combiner.bytes, &both, sizeof both);
}

template <class T>
std::string list(std::span<const T> values) {
  std::string text = "{";
  for (const T value : values) {
    char digits[32];
    if (text.size() > 1) text += ", ";
    text.append(digits, std::to_chars(digits, digits + sizeof digits, +value).ptr);
  }
  return text + "}";
}

}  // namespace

// FNV-1a, since ranks may have been built with different standard libraries.
std::uint64_t digest_of(std::string_view text, std::uint64_t digest) {
  for (const char byte : text) digest = (digest ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return digest;
}

void agree(Network& network, const char* operation, const std::string& claim, const std::string& objection) {
  Poll poll{.first = {network.process(), claim}, .dissent = {}, .objection = {}};
  if (!objection.empty()) poll.objection = {network.process(), objection};
  network.combine_all(&poll, {sizeof poll, &merge_polls, nullptr});
  if (poll.dissent.exists()) {
    refuse(operation, "the ranks disagree: " + poll.first.quoted() + ", but " + poll.dissent.quoted());
  }
  if (poll.objection.exists()) {
    refuse(operation, "on rank " + std::to_string(poll.objection.process) + ", " + poll.objection.text);
  }
}

void combine_if_alike(Network& network, const char* operation, std::uint64_t digest, void* value,
                      const Combiner& combiner) {
  const Trailer own{digest, 0};
  std::vector<std::byte> record(combiner.bytes + sizeof own);
  std::memcpy(record.data(), value, combiner.bytes);
  std::memcpy(record.data() + combiner.bytes, &own, sizeof own);
  network.combine_all(record.data(), {record.size(), &combine_with_trailers, &combiner});
  if (trailer_of(record.data(), combiner).differs != 0) {
    refuse(operation, "the ranks disagree on the types of this reduction or of the exchanges before it");
  }
  std::memcpy(value, record.data(), combiner.bytes);
}

std::string describe(const SplitRequest& request) {
  return "a split with shape " + list(request.shape) + ", ghosts " + list(request.ghosts) + ", periodic " +
         list(request.periodic) + ", corners " + (request.corners ? "1" : "0") + ", parts " +
         list(request.parts) + " and weights " + list(request.weights);
}

std::string describe(const ElementType& element) {
  constexpr const char* kinds[] = {"objects", "booleans", "signed integers", "unsigned integers",
                                   "floating-point numbers"};
  const bool is_floating = element.kind == ElementType::Kind::floating;
  return std::to_string(element.bytes) + "-byte " + kinds[static_cast<int>(element.kind)] +
         (is_floating ? " with " + std::to_string(element.digits) + " binary digits" : "");
}

}  // namespace kiln::detail
