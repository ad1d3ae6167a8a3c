// The exchange of ghost cells: one kernel packs all that a part sends, one message goes to each neighbour,
// and one kernel unpacks.
#include <algorithm>

#include "patterns/split/state.hpp"
#include "runtime/queue/observer.hpp"

namespace kiln::detail {
namespace {

Mailbox make_mailbox(const SplitState& split, Device device, std::size_t bytes) {
  Mailbox box;
  box.packed = Buffer::allocate(device, bytes);
  if (!split.network || bytes == 0) return box;
  void* address = split.network->reaches(device) ? box.packed.data() : box.packed.host_data();
  box.is_staged = address == nullptr;
  if (box.is_staged && device.capabilities().pinned_memory) {
    box.pinned = Buffer::allocate(device, bytes, MemoryKind::pinned);
    address = box.pinned.host_data();
  } else if (box.is_staged) {
    box.pageable.resize(bytes);
    address = box.pageable.data();
  }
  box.address = static_cast<std::byte*>(address);
  return box;
}

}  // namespace

/// The exchange of one array.
class GhostFlight {
 public:
  GhostFlight(std::shared_ptr<SplitStorage> storage, PartPacker packer, bool transposed)
      : storage_(std::move(storage)),
        split_(storage_->split.get()),
        packer_(std::move(packer)),
        transposed_(transposed) {}

  bool carries(const SplitStorage& storage) const { return storage_.get() == &storage; }
  bool in_flight() const { return in_flight_; }

  void start() {
    tag_ = split_->next_tag("exchange_ghosts");
    split_->agree_on_step("exchange_ghosts", storage_->element);
    for (int part = 0; part < held_count(*split_); ++part) pack(part);
    for (int part = 0; part < held_count(*split_); ++part) copy_from_held_parts(part);
    if (!split_->network || std::ranges::all_of(sent(own()).messages, [&](const Message& message) {
          return split_->holds(message.peer);
        })) {
      return unpack();
    }
    in_flight_ = true;
    packed_ = own().device.default_queue().record();
    if (outbox(0).is_staged) stage_outgoing();
    if (packed_.done()) post();
  }

  /// The network may touch the mailboxes only now: until the packing, the last exchange may still use them.
  void post() {
    if (!in_flight_ || posted_) return;
    packed_.synchronize();
    posted_ = true;
    split_->communicate([this] {
      for_each_remote(received(own()), [&](int peer, std::size_t offset, std::size_t bytes) {
        split_->network->receive(peer, tag_, inbox(0).address + offset, bytes);
      });
      for_each_remote(sent(own()), [&](int peer, std::size_t offset, std::size_t bytes) {
        split_->network->send(peer, tag_, outbox(0).address + offset, bytes);
      });
    });
  }

  void finish() {
    if (!in_flight_) return;
    split_->communicate([this] { split_->network->wait(tag_); });
    in_flight_ = false;
    inbox(0).is_staged ? stage_incoming() : runtime::note_unseen_write(inbox(0).packed);
    unpack();
  }

  void abandon() noexcept {
    if (!in_flight_) return;
    split_->interrupted = true;
    // The network may yet write to the mailboxes, so they are never freed.
    if (posted_) static_cast<void>(new (std::nothrow) std::shared_ptr(storage_));
  }

 private:
  // With a network there is one part.
  const SplitState::Part& own() const { return split_->parts[0]; }

  const Traffic& sent(const SplitState::Part& part) const {
    return transposed_ ? part.incoming : part.outgoing;
  }
  const Traffic& received(const SplitState::Part& part) const {
    return transposed_ ? part.outgoing : part.incoming;
  }
  const Mailbox& outbox(int part) const {
    return transposed_ ? storage_->parts[part].inbox : storage_->parts[part].outbox;
  }
  const Mailbox& inbox(int part) const {
    return transposed_ ? storage_->parts[part].outbox : storage_->parts[part].inbox;
  }

  template <class Visit>
  void for_each_remote(const Traffic& traffic, const Visit& visit) const {
    for (const Message& message : traffic.messages) {
      if (!split_->holds(message.peer))
        visit(message.peer, storage_->bytes(message.first), storage_->bytes(message.count));
    }
  }

  void pack(int part) const {
    const SplitState::Part& held = split_->parts[part];
    SplitStorage::Part& stored = storage_->parts[part];
    if (sent(held).messages.empty()) return;
    if (!stored.inbox.packed) {
      stored.outbox = make_mailbox(*split_, held.device, storage_->bytes(held.outgoing.offsets.size()));
      stored.inbox = make_mailbox(*split_, held.device, storage_->bytes(held.incoming.offsets.size()));
    }
    packer_(part, sent(held), outbox(part).packed.data(), false);
  }

  void unpack() const {
    for (int part = 0; part < held_count(*split_); ++part) {
      const Traffic& incoming = received(split_->parts[part]);
      if (!incoming.messages.empty()) packer_(part, incoming, inbox(part).packed.data(), true);
    }
  }

  void copy_from_held_parts(int part) const {
    const SplitState::Part& held = split_->parts[part];
    for (const Message& message : received(held).messages) {
      if (!split_->holds(message.peer)) continue;
      const int source = message.peer - split_->parts[0].number;
      const auto match = std::ranges::find(sent(split_->parts[source]).messages, held.number, &Message::peer);
      copy_bytes(held.device.default_queue(), inbox(part).packed, storage_->bytes(message.first),
                 outbox(source).packed, storage_->bytes(match->first), storage_->bytes(message.count));
    }
  }

  const Queue& staging_queue() const {
    if (!split_->staging_queue) split_->staging_queue.emplace(own().device, Priority::high);
    return *split_->staging_queue;
  }

  void stage_outgoing() {
    const Mailbox& box = outbox(0);
    staging_queue().wait(packed_);
    copy_to_host(staging_queue(), box.address, box.packed, 0, box.packed.bytes(), Completion::queued);
    packed_ = staging_queue().record();
  }

  void stage_incoming() const {
    const Mailbox& box = inbox(0);
    const Completion completion = box.pinned ? Completion::queued : Completion::finished;
    for_each_remote(received(own()), [&](int /*peer*/, std::size_t offset, std::size_t bytes) {
      copy_to_device(staging_queue(), box.packed, offset, box.address + offset, bytes, completion);
    });
    own().device.default_queue().wait(staging_queue().record());
  }

  std::shared_ptr<SplitStorage> storage_;
  SplitState* split_;
  PartPacker packer_;
  bool transposed_;
  Event packed_;
  int tag_ = 0;
  bool in_flight_ = false;
  bool posted_ = false;
};

GhostExchange::GhostExchange() = default;

GhostExchange::~GhostExchange() {
  for (GhostFlight& flight : flights_) flight.abandon();
}

void GhostExchange::start(const std::shared_ptr<SplitStorage>& storage, Packer packer) {
  if (std::ranges::any_of(flights_, [&](const GhostFlight& flight) { return flight.carries(*storage); }))
    return;
  const auto move = [parts = storage->parts.data(), packer](int part, const Traffic& traffic, void* packed,
                                                            bool unpack) {
    packer(traffic.offsets, parts[part].cells.data(), packed, unpack);
  };
  flights_.emplace_back(storage, move, /*transposed=*/false).start();
}

bool GhostExchange::in_flight() const { return std::ranges::any_of(flights_, &GhostFlight::in_flight); }

void GhostExchange::finish() {
  for (GhostFlight& flight : flights_) flight.post();
  for (GhostFlight& flight : flights_) flight.finish();
}

void exchange_with(const std::shared_ptr<SplitStorage>& storage, const PartPacker& packer, bool transposed) {
  GhostFlight flight(storage, packer, transposed);
  try {
    flight.start();
    flight.post();
    flight.finish();
  } catch (...) {
    flight.abandon();
    throw;
  }
}

}  // namespace kiln::detail
