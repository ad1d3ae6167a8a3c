// Where CUDA and HIP have rules or libraries of their own.
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <thread>

#include "double/machine.hpp"
#include "kernels.hpp"
#include "kiln/runtime/matrix_library.hpp"

namespace kiln::test {
namespace {

using driver_double::record;

template <const char* backend>
class OnBackend : public RuntimeTest {
 protected:
  void SetUp() override {
    if (*backend != 0 ? std::string_view(std::getenv("KILN_DEVICE")) != backend : !on_double())
      GTEST_SKIP() << "it is about another driver";
  }
};

constexpr char cuda[] = "cuda", hip[] = "hip", either[] = "";
using Cuda = OnBackend<cuda>;
using Hip = OnBackend<hip>;
using Blas = OnBackend<either>;

/// Runs `action` in a new process, whose driver has yet to describe its devices.
void expect_error_at_start(const std::function<void()>& action, const char* pattern) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((std::fputs(error_of(action).c_str(), stderr), std::exit(0)), testing::ExitedWithCode(0),
              pattern);
}

struct Nothing {
  void operator()() const {}
};

void launch_code_for(const char* architecture) {
  Kernel<Nothing> kernel;
  kernel.images.clear();
  kernel.add_images(&kernel_entry<Nothing>, false, architecture);
  kernel(default_queue(), {});
}

TEST_F(Cuda, RunsTheArchitecturesThatPtxAllows) {
  const auto list_those_that_run = [] {
    record().cuda_capability = 103;
    std::string running;
    for (const char* name :
         {"sm_70", "sm_90a", "sm_100", "sm_100a", "sm_100f", "sm_103", "sm_103a", "sm_103f", "sm_110"}) {
      if (error_of([&] { launch_code_for(name); }) == "no error") (running += name) += ' ';
    }
    throw Error(running);
  };
  expect_error_at_start(list_those_that_run, "^sm_70 sm_100 sm_100f sm_103 sm_103a sm_103f $");
  expect_error_at_start([] { record().cuda_capability = 120, launch_code_for("sm_100f"); },
                        "sm_120.*only for sm_100f.*--kiln-cuda-arch=sm_70");
}

struct Mark {
  int* which;
  void operator()() const { *which = 1; }
};

/// Whether a launch on the double's sm_86 runs this machine code rather than the PTX beside it.
bool runs_machine_code(const char* architecture, bool loads = true) {
  Kernel<Mark> kernel;
  kernel.add_images([](const void* mark) { *static_cast<const Mark*>(mark)->which = 2; }, false,
                    architecture);
  if (!loads) kernel.codes[1][0] = '?';
  record().compiled.clear();
  int which = 0;
  kernel(default_queue(), {&which});
  synchronize();
  EXPECT_EQ(record().compiled.size(), which == 2 ? 0U : 1U);
  return which == 2;
}

TEST_F(Cuda, PrefersMachineCodeThatItCanLoad) {
  EXPECT_TRUE(runs_machine_code("sm_86:cubin"));
  EXPECT_TRUE(runs_machine_code("sm_80:cubin"));
  for (const char* other : {"sm_75:cubin", "sm_80a:cubin", "sm_89:cubin", "sm_90:cubin"}) {
    EXPECT_FALSE(runs_machine_code(other)) << other;
  }
  EXPECT_FALSE(runs_machine_code("sm_86:cubin", false));
}

// In the program's initialized data, as the plugin's are.
constexpr int program_kernels = 200;
constinit auto program_descriptors = [] {
  std::array<KernelDescriptor, program_kernels> descriptors{};
  descriptors[0].magic = descriptor_magic;
  return descriptors;
}();
constinit CompiledKernel program_records[program_kernels] = {};

/// Launches a few kernels of many, and exits while others may still be compiling.
void launch_a_few(std::size_t used, std::size_t gap) {
  static std::deque<Kernel<Add>> kernels;
  for (int k = 0; k < program_kernels; ++k) {
    Kernel<Add>& kernel = kernels.emplace_back(1);
    // What follows the double's own text tells the images apart.
    const std::string& code = kernel.codes.emplace_back(kernel.codes[0] + " " + std::to_string(k));
    kernel.images[1].code = code.c_str(), kernel.images[1].code_bytes = code.size();
    program_descriptors[k] = kernel.finished();
    program_descriptors[k].compiled = &(program_records[k] = kernel.compiled);
  }
  const Buffer sum = filled(default_queue(), 1, 0);
  record().compile_time = std::chrono::milliseconds(20);
  const Add add{ints(sum), 1};
  for (std::size_t k = 0; k < used; ++k) launch(default_queue(), program_descriptors[k * gap], &add, {});
  const bool all_ran = download(default_queue(), sum)[0] == static_cast<int>(used);
  std::this_thread::sleep_for(3 * record().compile_time);

  const std::scoped_lock lock(driver_double::mutex());
  const std::vector<std::string>& compiled = record().compiled;
  if (!all_ran || std::set(compiled.begin(), compiled.end()).size() != compiled.size()) throw Error("wrong");
  throw Error(compiled.size() == used ? "none ahead" : compiled.size() < 50 ? "some ahead" : "too many");
}

TEST_F(Cuda, CompilesSomeKernelsAheadOfTheirLaunches) {
  if (device("cpu").limits().compute_units == 1) GTEST_SKIP() << "there is no other core";
  expect_error_at_start([] { launch_a_few(1, 1); }, "none ahead");
  expect_error_at_start([] { launch_a_few(6, 30); }, "some ahead");
  // Here the guesses are good, and each must be used rather than compiled again.
  expect_error_at_start([] { launch_a_few(6, 1); }, "ahead");
}

TEST_F(Cuda, SaysThatAGpuIsTooOld) {
  expect_error_at_start([] { record().cuda_capability = 61, device("cuda"); }, "not available.*Volta.*sm_61");
}

TEST_F(Hip, LeavesNoErrorForTheProgramsOwnCalls) {
  int on_host = 0;
  EXPECT_THAT(error_of([&] { Buffer::wrap(current_device(), &on_host, 4); }), HasSubstr("cannot reach"));
  EXPECT_EQ(driver_double::last_error(), 0);
  const auto take_most = [] {
    return Buffer::allocate(current_device(), driver_double::memory_bytes * 3 / 4);
  };
  const Buffer most = take_most();
  EXPECT_THAT(error_of(take_most), HasSubstr("out of memory"));
  EXPECT_EQ(driver_double::last_error(), 0);
  record().failing_call = record().calls;
  EXPECT_THAT(error_of([] { default_queue().record(); }), HasSubstr("DOUBLE_ERROR"));
  EXPECT_EQ(driver_double::last_error(), 0);
}

TEST_F(Hip, ShowsLabelsToAProfilerInTheProcess) {
  Kernel<Nothing> kernel;
  record().profiler_ranges.clear();
  record().logging = true;
  kernel(default_queue(), {}, {}, "step");
  record().logging = false;
  record().launches.clear();
  EXPECT_THAT(std::exchange(record().profiler_ranges, {}), ElementsAre("step", "end"));
}

BlasProduct product_of(FactorType type) {
  static char places[5];
  return {type,
          2,
          3,
          4,
          &places[0],
          &places[1],
          {&places[2], 5},
          {&places[3], 6, detail::BlasForm::transposed},
          {&places[4], 7}};
}

TEST_F(Blas, IsGivenEachProductOnItsQueue) {
  const bool is_cuda = current_device().backend() == cuda;
  for (const auto& [type, cublas, rocblas] :
       {std::tuple(FactorType::float32, "cublasSgemm_v2", "rocblas_sgemm"),
        {FactorType::float64, "cublasDgemm_v2", "rocblas_dgemm"},
        {FactorType::complex64, "cublasCgemm_v2", "rocblas_cgemm"},
        {FactorType::complex128, "cublasZgemm_v2", "rocblas_zgemm"}}) {
    const Queue queue;
    const BlasProduct p = product_of(type);
    ASSERT_TRUE(multiply_with_library(queue, p));
    std::ostringstream call;
    call << (is_cuda ? cublas : rocblas) << ' ' << queue.native_handle() << (is_cuda ? " 0 1" : " 111 112")
         << " 2 3 4 " << p.alpha << ' ' << p.a.data << " 5 " << p.b.data << " 6 " << p.beta << ' ' << p.c.data
         << " 7";
    EXPECT_THAT(std::exchange(record().products, {}), ElementsAre(call.str()));
  }
}

TEST_F(Blas, IsGivenStacksOfNarrowFloats) {
  BlasProduct p = product_of(FactorType::brain_float16);
  p.a.step = 30, p.c.step = 50, p.count = 9, p.is_wide = true;
  const Queue queue;
  ASSERT_TRUE(multiply_with_library(queue, p));
  std::ostringstream call;
  call << "stack " << queue.native_handle()
       << (current_device().backend() == cuda ? " 0 1 30 0 50 9 14 0 68" : " 111 112 30 0 50 9 168 151 151");
  EXPECT_THAT(std::exchange(record().products, {}), ElementsAre(call.str()));
}

/// Says who would compute a product on the current device.
void name_multiplier() {
  const bool by_library = multiply_with_library(default_queue(), product_of(FactorType::float32));
  throw Error(by_library ? "the vendor's library" : "Kiln's own kernel");
}

constexpr int calls_to_start_blas = 2;

TEST_F(Blas, IsLeftOutIfItCannotStart) {
  for (int call = 0; call < calls_to_start_blas; ++call) {
    expect_error_at_start([call] { record().blas_calls_until_failure = call, name_multiplier(); },
                          "Kiln's own");
  }
}

TEST_F(Cuda, KeepsCublas13FromVolta) {
  expect_error_at_start([] { record().cuda_capability = 70, name_multiplier(); }, "Kiln's own");
  expect_error_at_start([] { record().cuda_capability = 75, name_multiplier(); }, "vendor's library");
}

TEST_F(Blas, EachCallCanFailWithoutHarm) {
  const std::vector actions = {"use the queue", "multiply the matrices"};
  for (int call = 0; call < std::ssize(actions); ++call) {
    const auto fail_and_go_on = [call] {
      const auto multiply = [] { multiply_with_library(default_queue(), product_of(FactorType::float32)); };
      record().blas_calls_until_failure = calls_to_start_blas + call;
      const std::string message = error_of(multiply);
      multiply();
      if (record().products.size() == 1 && record().violations.empty()) throw Error(message);
    };
    const std::string pattern = std::string("BLAS could not ") + actions[call] + " .status 13.*KILN_NO_BLAS";
    expect_error_at_start(fail_and_go_on, pattern.c_str());
  }
}

TEST_F(Hip, RunsOneProductAtATime) {
  const Queue first, second;
  Kernel<Nothing>()(first, {});
  for (const Queue& queue : {first, second}) multiply_with_library(queue, product_of(FactorType::float32));
  record().products.clear();
  ASSERT_FALSE(first.done());
  second.synchronize();
  EXPECT_TRUE(first.done());
}

TEST_F(Hip, KeepsRocblasFromChipsThatItWouldAbortOn) {
  expect_error_at_start([] { record().hip_chip = "gfx1103", name_multiplier(); }, "Kiln's own");

  const std::filesystem::path folder = testing::TempDir() + "kiln-rocblas-" + std::to_string(getpid());
  const auto with_kernels_for_gfx1201 = [&](const char* chip) {
    return [=] {
      std::filesystem::create_directories(folder / "library");
      std::ofstream(folder / "library/TensileLibrary_lazy_gfx1201.dat") << "kernels";
      setenv("ROCBLAS_TENSILE_LIBPATH", folder.c_str(), 1);
      record().hip_chip = chip;
      const std::string multiplier = error_of(name_multiplier);
      std::filesystem::remove_all(folder);
      throw Error(multiplier);
    };
  };
  expect_error_at_start(with_kernels_for_gfx1201("gfx1201"), "vendor's library");
  expect_error_at_start(with_kernels_for_gfx1201("gfx90a"), "Kiln's own");
}

}  // namespace
}  // namespace kiln::test
