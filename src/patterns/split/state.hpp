// What a split and its arrays hold.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "patterns/split/decomposition.hpp"

namespace kiln::detail {

/// The packed cells that go to one peer, or come from it.
struct Message {
  int peer;
  Index first, count;
};

/// All that a part sends, or all that it receives.
struct Traffic {
  /// Where each packed cell lies in the part's storage.
  Array<Index> offsets;
  std::vector<Message> messages;
};

struct SplitState {
  struct Part : HeldPart {
    int number;
    Traffic outgoing, incoming;
  };

  Decomposition decomposition;
  std::vector<Part> parts;
  /// Null if this process holds every part.
  std::unique_ptr<Network> network;
  /// Copies messages to and from the host while the default queue computes. Made when first needed.
  std::optional<Queue> staging_queue;
  int last_tag = 0;
  /// Whether an error has left messages unanswered.
  bool interrupted = false;
  /// How many operations have used the network, and a digest of those since the last agreement.
  std::uint64_t steps = 0;
  std::uint64_t history = 0;

  bool holds(int part) const { return !network || network->process() == part; }
  /// A tag for the next operation on the network. Throws if it can no longer be used.
  int next_tag(const char* operation);

  /// Throws on every process unless all make the same `claim` about an operation, have made the same ones
  /// before, and have no `objection`.
  void agree_on(const char* operation, const std::string& claim, const std::string& objection = {});
  /// The same for an exchange or a reduction. Agreeing takes a message to every process, so after a split's
  /// first operations it is done only now and then.
  void agree_on_step(const char* operation, const ElementType& element);
  /// Makes calls to the network with the device current, as an MPI needs it to touch the device's memory.
  void communicate(const std::function<void()>& calls) const;
};

/// Packed cells on a part's device, and where the network finds them.
struct Mailbox {
  Buffer packed;
  std::byte* address = nullptr;
  bool is_staged = false;
  Buffer pinned;
  std::vector<std::byte> pageable;
};

struct SplitStorage {
  struct Part {
    Buffer cells;
    /// Allocated by the first exchange.
    Mailbox outbox, inbox;
  };

  std::shared_ptr<SplitState> split;
  ElementType element;
  std::vector<Part> parts;
  /// Set once a gradient has met the array: what moves its derivatives, and their own mailboxes.
  DerivativePacker derivative_packer = nullptr;
  std::size_t real_bytes = 0;
  std::shared_ptr<SplitStorage> derivative_mail{};

  std::size_t bytes(Index elements) const { return static_cast<std::size_t>(elements) * element.bytes; }
};

/// The storages that hold a buffer of cells; none for any other buffer.
std::vector<std::shared_ptr<SplitStorage>> storages_holding(const Buffer& cells);

/// The first split with a network whose cells this thread has used while differentiating.
std::shared_ptr<SplitState>& differentiated_split();

/// Copies between a part's packed cells and wherever the caller holds them.
using PartPacker = std::function<void(int part, const Traffic& traffic, void* packed, bool unpack)>;

/// A whole exchange through the mailboxes of `storage`. If it is `transposed`, the ghost cells are packed,
/// and travel to the cells that they stand for.
void exchange_with(const std::shared_ptr<SplitStorage>& storage, const PartPacker& packer, bool transposed);

}  // namespace kiln::detail
