// Fourier transforms by cuFFT. Its working memory comes from Kiln, so a plan that is kept holds little.
#include <mutex>

#include "runtime/backends/streams/device.hpp"
#include "runtime/libraries/fft_library.hpp"
#include "runtime/libraries/shared_library.hpp"
#include "runtime/process/exit.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using streams::Current, streams::StreamDevice;

struct Functions {
  explicit Functions(const SharedLibrary& library) {
    library.bind(create, "cufftCreate");
    library.bind(destroy, "cufftDestroy");
    library.bind(set_auto_allocation, "cufftSetAutoAllocation");
    library.bind(make_plan, "cufftMakePlanMany64");
    library.bind(set_stream, "cufftSetStream");
    library.bind(set_work_area, "cufftSetWorkArea");
    library.bind(execute, "cufftXtExec");
  }

  int (*create)(int* plan) = nullptr;
  int (*destroy)(int plan) = nullptr;
  int (*set_auto_allocation)(int plan, int allocates) = nullptr;
  int (*make_plan)(int plan, int rank, long long* lengths, long long* in_shape, long long in_stride,
                   long long in_distance, long long* out_shape, long long out_stride, long long out_distance,
                   int type, long long count, std::size_t* work_bytes) = nullptr;
  int (*set_stream)(int plan, void* stream) = nullptr;
  int (*set_work_area)(int plan, void* work) = nullptr;
  int (*execute)(int plan, void* in, void* out, int sign) = nullptr;
};

class CufftPlan final : public FftLibrary::Plan {
 public:
  CufftPlan(const Functions& functions, StreamDevice& device, int handle)
      : functions_(functions), device_(device), handle_(handle) {}
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;
  ~CufftPlan() override {
    try {
      const Current current(device_);
      functions_.destroy(handle_);
    } catch (const Error&) {
      // The device is lost, and the plan with it.
    }
  }

  bool make(const LibraryFft& transform) {
    constexpr int complex_to_complex = 0x29, real_to_complex = 0x2a, of_doubles = 0x40;
    long long in[3], out[3], in_size = 1, out_size = 1;
    for (int k = 0; k < transform.rank; ++k) {
      in_size *= in[k] = transform.lengths[k];
      out_size *= out[k] = transform.is_real && k + 1 == transform.rank ? in[k] / 2 + 1 : in[k];
    }
    const bool apart = !transform.interleaves;
    const long long stride = apart ? 1 : transform.count;
    const int type =
        (transform.is_real ? real_to_complex : complex_to_complex) + (transform.is_double ? of_doubles : 0);
    return functions_.set_auto_allocation(handle_, 0) == 0 &&
           functions_.make_plan(handle_, transform.rank, in, apart ? nullptr : in, stride,
                                apart ? in_size : 1, apart ? nullptr : out, stride, apart ? out_size : 1,
                                type, transform.count, &work_bytes) == 0;
  }

  void run(QueueDriver& queue, const void* in, void* out, void* work, bool inverse) override {
    const Current current(device_);
    const std::scoped_lock lock(mutex_);
    check(functions_.set_stream(handle_, queue.native_handle()), "use the queue");
    if (work != nullptr) check(functions_.set_work_area(handle_, work), "use its working memory");
    check(functions_.execute(handle_, const_cast<void*>(in), out, inverse ? 1 : -1), "run the transform");
  }

 private:
  static void check(int status, const char* action) {
    if (status != 0) fail("fft: cuFFT could not ", action, " (status ", status, "); set KILN_NO_BLAS=1");
  }

  const Functions& functions_;
  StreamDevice& device_;
  int handle_;
  std::mutex mutex_;
};

class Cufft final : public FftLibrary {
 public:
  std::unique_ptr<Plan> plan(DeviceDriver& driver, const LibraryFft& transform) override {
    auto& device = static_cast<StreamDevice&>(driver);
    const Current current(device);
    int handle = 0;
    if (functions_.create(&handle) != 0) return nullptr;
    auto plan = std::make_unique<CufftPlan>(functions_, device, handle);
    const bool is_made = plan->make(transform);
    std::call_once(started_, finish_work_at_exit);
    return is_made ? std::move(plan) : nullptr;
  }

 private:
  Functions functions_{SharedLibrary{"libcufft.so.12", "libcufft.so.11", "libcufft.so.10"}};
  std::once_flag started_;
};

}  // namespace

FftLibrary& open_cuda_fft() { return immortal<Cufft>(); }

}  // namespace kiln::runtime
