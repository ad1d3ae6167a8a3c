// The classes that more than one file of the stand-in knows.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "api/object.hpp"
#include "compiler/compiler.hpp"
#include "gpu/dispatch.hpp"

namespace stand_in {

struct String final : Object {
  static constexpr char class_name[] = "NSString";
  explicit String(std::string text) : text(std::move(text)) {}

  std::string text;
};

struct Error final : Object {
  static constexpr char class_name[] = "NSError";
  Error(std::int64_t code, std::string text) : code(code), text(std::move(text)) {}

  std::int64_t code;
  std::string text;
};

/// Sets an `NSError**`, unless it is null.
std::nullptr_t report(id* error, std::int64_t code, std::string text);

struct Device final : Object {
  static constexpr char class_name[] = "MTLDevice";
};

struct Buffer final : Object {
  static constexpr char class_name[] = "MTLBuffer";
  Buffer(std::size_t bytes, bool is_private, void* borrowed);
  ~Buffer() override;

  Ref<Storage> storage;
  bool is_private;
};

struct ResidencySet final : Object {
  static constexpr char class_name[] = "MTLResidencySet";

  std::mutex mutex;
  std::unordered_map<Buffer*, Ref<Buffer>> members;
  /// The members at the last commit.
  Ref<const Grants> committed = std::make_shared<Grants>();
};

struct Pipeline final : Object {
  static constexpr char class_name[] = "MTLComputePipelineState";
  explicit Pipeline(const Kernel& kernel) : kernel(kernel) {}

  /// Real limits depend on a kernel's registers. This one was seen on an M1.
  UInteger max_threads() const {
    return kernel.signature.max_threads != 0 ? kernel.signature.max_threads : 896;
  }

  const Kernel& kernel;
};

struct Fence final : Object {
  static constexpr char class_name[] = "MTLFence";
};

struct CommandBuffer;

struct CommandQueue final : Object {
  static constexpr char class_name[] = "MTLCommandQueue";

  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Ref<ResidencySet>> residency_sets;
  std::deque<Ref<CommandBuffer>> committed;
  int unfinished = 0;
  bool has_worker = false;
  /// The fences that its latest encoder updated; nothing if the queue has been waited for since.
  std::optional<std::vector<Ref<Fence>>> latest_fences;
};

struct CommandBuffer final : Object {
  static constexpr char class_name[] = "MTLCommandBuffer";
  enum Status : UInteger { not_enqueued = 0, committed = 2, completed = 4, error = 5 };

  /// It is given the grants of the queue's residency sets, and may throw a `Fault`.
  using Step = std::function<void(std::vector<const Grants*> resident)>;

  explicit CommandBuffer(Ref<CommandQueue> queue);
  ~CommandBuffer() override;

  void require_open() const;

  Ref<CommandQueue> queue;
  bool is_encoding = false;
  std::vector<Step> steps;
  std::vector<Ref<const Grants>> resident;

  // Under the queue's lock.
  Status status = not_enqueued;
  Ref<Error> failure;
  double end_time = 0;
};

// Each of these defines the classes of one file, and adds to another class the methods that make them.
void define_foundation();
void define_buffers(Definition& device);
void define_pipelines(Definition& device);
void define_commands(Definition& device);
void define_encoders(Definition& command_buffer);

}  // namespace stand_in
