// Compute and blit encoders, with the limits that Apple documents for each command.
#include <algorithm>
#include <cstring>

#include "api/classes.hpp"

namespace stand_in {
namespace {

constexpr UInteger max_inline_bytes = 4096;
constexpr UInteger max_blit_bytes = UInteger{4} << 30;
/// For the constant address space on macOS, and so the strictest.
constexpr UInteger binding_alignment = 256;

struct Range {
  UInteger offset, bytes;
};

class Encoder : public Object {
 public:
  explicit Encoder(CommandBuffer& commands) : commands_(shared(commands)) {
    commands.require_open();
    commands.is_encoding = true;
  }

  ~Encoder() override { require(ended_, "an encoder is released without endEncoding"); }

  void require_open() const { require(!ended_, "the encoder has ended"); }

  void wait_for(Fence& fence) {
    require_open();
    require(std::ranges::find(updated_, shared(fence)) == updated_.end(),
            "an encoder waits for a fence that it has updated");
    waited_.push_back(shared(fence));
  }

  void update(Fence& fence) {
    require_open();
    updated_.push_back(shared(fence));
  }

  void end() {
    require_open();
    check_order();
    commands_->steps.push_back(take_work());
    commands_->is_encoding = false;
    ended_ = true;
  }

 private:
  virtual CommandBuffer::Step take_work() = 0;

  /// Metal orders encoders by the resources that they declare, and a residency set declares none.
  void check_order() {
    CommandQueue& queue = *commands_->queue;
    const std::scoped_lock lock(queue.mutex);
    const auto earlier = std::exchange(queue.latest_fences, updated_);
    require(queue.residency_sets.empty() || !earlier ||
                std::ranges::find_first_of(waited_, *earlier) != waited_.end(),
            "with a residency set, an encoder must wait for a fence that the one before it updates");
  }

  Ref<CommandBuffer> commands_;
  std::vector<Ref<Fence>> waited_;
  std::vector<Ref<Fence>> updated_;
  bool ended_ = false;
};

class ComputeEncoder final : public Encoder {
 public:
  static constexpr char class_name[] = "MTLComputeCommandEncoder";
  using Encoder::Encoder;

  void set_pipeline(Pipeline& pipeline) {
    require_open();
    pipeline_ = shared(pipeline);
  }

  void set_bytes(const std::byte* data, UInteger bytes, UInteger index) {
    require(bytes <= max_inline_bytes, "setBytes takes at most 4096 bytes");
    slot(bindings_, index) = {.storage = nullptr, .bytes = {data, data + bytes}};
  }

  void set_buffer(Buffer& buffer, UInteger offset, UInteger index) {
    require(offset < buffer.storage->bytes && offset % binding_alignment == 0,
            "a bound offset must be within the buffer, and a multiple of 256");
    slot(bindings_, index) = {.storage = buffer.storage, .offset = offset, .bytes = {}};
  }

  void set_local_length(UInteger bytes, UInteger index) {
    require(bytes % 16 == 0, "a length of threadgroup memory must be a multiple of 16");
    slot(local_lengths_, index) = bytes;
  }

  void use(const Buffer& buffer, UInteger usage) {
    require_open();
    const Grant grant{buffer.storage, usage, dispatches_.size()};
    grants_.try_emplace(buffer.storage->address, grant).first->second.usage |= usage;
  }

  void dispatch(Size groups, Size threads) {
    require_open();
    require(pipeline_ != nullptr, "a dispatch needs a pipeline");
    check_shape(groups, threads);
    const Signature& signature = pipeline_->kernel.signature;
    UInteger local_bytes = signature.local_bytes;
    for (const UInteger length : local_lengths_) local_bytes += length;
    require(local_bytes <= local_limit, "a dispatch has more than 32768 bytes of threadgroup memory");

    Dispatch made{&pipeline_->kernel, groups, threads, {}, {}, dispatches_.size()};
    for (const Parameter& parameter : std::span(signature.parameters, signature.parameter_count)) {
      const bool is_buffer = parameter.source == Source::buffer;
      const bool is_local = parameter.source == Source::threadgroup;
      made.bindings.push_back(is_buffer ? bindings_[parameter.index] : Binding{});
      made.local_lengths.push_back(is_local ? local_lengths_[parameter.index] : 0);
      require(!is_buffer || made.bindings.back(), "a buffer that the kernel takes is not bound");
      require(!is_local || made.local_lengths.back() != 0,
              "threadgroup memory that the kernel takes has no length");
    }
    dispatches_.push_back(std::move(made));
  }

 private:
  template <class T>
  T& slot(std::array<T, binding_count>& slots, UInteger index) const {
    require_open();
    require(index < binding_count, "there are only 31 slots");
    return slots[index];
  }

  void check_shape(Size groups, Size threads) const {
    for (const auto axis : {&Size::x, &Size::y, &Size::z}) {
      require(groups.*axis != 0 && threads.*axis != 0, "no axis of a dispatch may be 0");
      require(groups.*axis <= UINT32_MAX / threads.*axis, "the threads along an axis must fit in 32 bits");
    }
    require(threads.volume() <= pipeline_->max_threads(),
            "a group has more threads than the pipeline allows");
  }

  CommandBuffer::Step take_work() override {
    bindings_ = {};
    return [dispatches = std::move(dispatches_),
            grants = std::move(grants_)](std::vector<const Grants*> resident) {
      if (std::ranges::any_of(grants, [](const auto& entry) { return entry.second.storage.expired(); })) {
        throw Fault{Fault::invalid_resource,
                    "a buffer was released before the commands that declared it had run"};
      }
      resident.push_back(&grants);
      for (const Dispatch& dispatch : dispatches) run(dispatch, resident);
    };
  }

  Ref<Pipeline> pipeline_;
  std::array<Binding, binding_count> bindings_;
  std::array<UInteger, binding_count> local_lengths_{};
  Grants grants_;
  std::vector<Dispatch> dispatches_;
};

class BlitEncoder final : public Encoder {
 public:
  static constexpr char class_name[] = "MTLBlitCommandEncoder";
  using Encoder::Encoder;

  void copy(Buffer& from, UInteger from_offset, Buffer& to, UInteger to_offset, UInteger bytes) {
    check(from, {from_offset, bytes});
    check(to, {to_offset, bytes});
    require(&from != &to || from_offset + bytes <= to_offset || to_offset + bytes <= from_offset,
            "the ranges of a blit overlap");
    work_.emplace_back([=, source = from.storage, target = to.storage] {
      std::memmove(target->host + to_offset, source->host + from_offset, bytes);
    });
  }

  void fill(Buffer& buffer, Range range, std::uint8_t value) {
    check(buffer, range);
    work_.emplace_back(
        [=, target = buffer.storage] { std::memset(target->host + range.offset, value, range.bytes); });
  }

 private:
  void check(const Buffer& buffer, Range range) const {
    require_open();
    const UInteger length = buffer.storage->bytes;
    require(range.bytes != 0 && range.offset <= length && range.bytes <= length - range.offset,
            "a blit's range is empty, or outside its buffer");
    require(range.offset % 4 == 0 && range.bytes % 4 == 0,
            "on macOS a blit's offsets and length are multiples of 4");
    require(range.bytes < max_blit_bytes, "a blit of 4 GiB or more fails silently");
  }

  CommandBuffer::Step take_work() override {
    return [work = std::move(work_)](auto /*resident*/) {
      for (const auto& blit : work) blit();
    };
  }

  std::vector<std::function<void()>> work_;
};

void define_common(Definition& encoder) {
  encoder.method("waitForFence:", [](Encoder& self, Fence& fence) { self.wait_for(fence); });
  encoder.method("updateFence:", [](Encoder& self, Fence& fence) { self.update(fence); });
  encoder.method("endEncoding", [](Encoder& self) { self.end(); });
}

}  // namespace

void define_encoders(Definition& command_buffer) {
  command_buffer.method("computeCommandEncoder",
                        [](CommandBuffer& self) { return std::make_shared<ComputeEncoder>(self); });
  command_buffer.method("blitCommandEncoder",
                        [](CommandBuffer& self) { return std::make_shared<BlitEncoder>(self); });

  Definition compute(ComputeEncoder::class_name);
  define_common(compute);
  compute.method("setComputePipelineState:",
                 [](ComputeEncoder& self, Pipeline& pipeline) { self.set_pipeline(pipeline); });
  compute.method("setBytes:length:atIndex:", [](ComputeEncoder& self, const std::byte* data, UInteger bytes,
                                                UInteger index) { self.set_bytes(data, bytes, index); });
  compute.method("setBuffer:offset:atIndex:", [](ComputeEncoder& self, Buffer& buffer, UInteger offset,
                                                 UInteger index) { self.set_buffer(buffer, offset, index); });
  compute.method(
      "setThreadgroupMemoryLength:atIndex:",
      [](ComputeEncoder& self, UInteger bytes, UInteger index) { self.set_local_length(bytes, index); });
  compute.method("useResources:count:usage:",
                 [](ComputeEncoder& self, const id* buffers, UInteger count, UInteger usage) {
                   for (const id buffer : std::span(buffers, count)) self.use(as<Buffer>(buffer), usage);
                 });
  compute.method("dispatchThreadgroups:threadsPerThreadgroup:",
                 [](ComputeEncoder& self, Size groups, Size threads) { self.dispatch(groups, threads); });

  Definition blit(BlitEncoder::class_name);
  define_common(blit);
  blit.method("copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:",
              [](BlitEncoder& self, Buffer& from, UInteger from_offset, Buffer& to, UInteger to_offset,
                 UInteger bytes) { self.copy(from, from_offset, to, to_offset, bytes); });
  blit.method("fillBuffer:range:value:", [](BlitEncoder& self, Buffer& buffer, Range range,
                                            std::uint8_t value) { self.fill(buffer, range, value); });
}

}  // namespace stand_in
