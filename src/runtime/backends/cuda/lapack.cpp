// Factorizations by cuSOLVER.
#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/backends/streams/device.hpp"
#include "runtime/libraries/shared_library.hpp"
#include "runtime/libraries/solver_library.hpp"
#include "runtime/process/exit.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using Handle = void*;
using Wide = std::int64_t;
using Function = void (*)();

enum : int { lower = 0, left = 0, plain = 0, transposed = 1, adjoint = 2 };
constexpr int data_types[] = {0, 1, 4, 5};

struct Symbol {
  Function address = nullptr;
  std::string name;
};

/// A routine, and the function that says how much working memory it needs.
struct Entry {
  Symbol size, run;
};

template <class... Argument>
void call_checked(const Symbol& symbol, Argument... arguments) {
  if (const int status = reinterpret_cast<int (*)(Argument...)>(symbol.address)(arguments...); status != 0)
    fail(symbol.name, " has failed (status ", status, "); set KILN_NO_BLAS=1");
}

class Cusolver final : public SolverLibrary {
 public:
  Cusolver() {
    const SharedLibrary library{"libcusolver.so.12", "libcusolver.so.11"};
    library.bind(create_, "cusolverDnCreate");
    library.bind(create_parameters_, "cusolverDnCreateParams");
    const auto find = [&](const std::string& name) {
      Symbol symbol{nullptr, "cusolverDn" + name};
      library.bind(symbol.address, symbol.name.c_str());
      return symbol;
    };
    set_stream_ = find("SetStream");
    library.bind(get_property_, "cusolverGetProperty");
    const auto bind = [&](Entry& entry, const std::string& name) {
      entry = {find(name + "_bufferSize"), find(name)};
    };
    for (std::size_t type = 0; type < getrf_.size(); ++type) {
      const std::string letter(1, "SDCZ"[type]);
      bind(getrf_[type], letter + "getrf");
      bind(orgqr_[type], letter + (type < 2 ? "orgqr" : "ungqr"));
      bind(ormqr_[type], letter + (type < 2 ? "ormqr" : "unmqr"));
    }
    bind(potrf_, "Xpotrf");
    bind(geqrf_, "Xgeqrf");
    bind(syevd_, "Xsyevd");
    bind(gesvdp_, "Xgesvdp");
    // Older releases lack these.
    for (const auto& [entry, name] :
         {std::pair{&batched_syev_, "XsyevBatched"}, std::pair{&geev_, "Xgeev"}}) {
      try {
        bind(*entry, name);
      } catch (const Error&) {
        *entry = {};
      }
    }
  }

  bool serves(DeviceDriver& driver) override {
    auto& device = static_cast<streams::StreamDevice&>(driver);
    const streams::Current current(device);
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = sessions_.try_emplace(&driver);
    Session& session = entry->second;
    if (is_new) {
      session.started =
          suits(device) && create_(&session.handle) == 0 && create_parameters_(&session.parameters) == 0;
      finish_work_at_exit();
    }
    return session.started;
  }

  std::size_t workspace_bytes(DeviceDriver& device, const SolverCall& call) override {
    const streams::Current current(static_cast<streams::StreamDevice&>(device));
    const std::scoped_lock lock(mutex_);
    return Step{sessions_[&device], call, 0, false}.take(*this).device_bytes;
  }

  Outcome run(DeviceDriver& device, QueueDriver& queue, const SolverCall& call) override {
    const streams::Current current(static_cast<streams::StreamDevice&>(device));
    const std::scoped_lock lock(mutex_);
    Session& session = sessions_[&device];
    // The calls of one handle share memory, so they must not overlap even on different streams.
    if (session.last_call) queue.wait(*session.last_call);
    call_checked(set_stream_, session.handle, queue.native_handle());
    bool is_declined = false;
    for (Index matrix = 0; matrix < (is_batched(call) ? 1 : call.count) && !is_declined; ++matrix)
      is_declined = Step{session, call, matrix, true}.take(*this).declines;
    session.last_call = queue.record(false);
    return is_declined                                 ? Outcome::declined
           : call.routine == Routine::singular_vectors ? Outcome::done_with_v
                                                       : Outcome::done;
  }

 private:
  struct Session {
    Handle handle = nullptr, parameters = nullptr;
    bool started = false;
    std::unique_ptr<EventDriver> last_call;
    std::vector<std::byte> host_work;
  };

  /// Asks what a routine needs for one matrix, and if it `runs`, then runs it.
  struct Step {
    const Step& take(const Cusolver& library) {
      const auto type = static_cast<std::size_t>(call.type);
      const int element = data_types[type], real = data_types[type % 2];
      const int m = call.a.rows, n = call.a.columns, k = call.numbers.rows, leading = call.a.leading;
      void *a = call.a.at(matrix), *b = call.b.at(matrix), *numbers = call.numbers.at(matrix);
      switch (call.routine) {
        case Routine::lu:
          ask_typed(library.getrf_[type], m, n, a, leading);
          if (runs)
            call_checked(library.getrf_[type].run, session.handle, m, n, a, leading, call.workspace, numbers,
                         info());
          break;
        case Routine::cholesky:
          generic(library.potrf_, {}, int{lower}, Wide{n}, element, a, Wide{leading}, element);
          break;
        case Routine::qr:
          generic(library.geqrf_, {}, Wide{m}, Wide{n}, element, a, Wide{leading}, element, numbers, element);
          break;
        case Routine::form_q:
          typed(library.orgqr_[type], m, n, k, a, leading, numbers);
          break;
        case Routine::apply_q:
        case Routine::apply_adjoint_q: {
          const int form = call.routine == Routine::apply_q ? plain
                           : call.is_complex()              ? adjoint
                                                            : transposed;
          typed(library.ormqr_[type], int{left}, form, m, call.b.columns, k, a, leading, numbers, b,
                call.b.leading);
          break;
        }
        case Routine::eigenvalues:
        case Routine::eigenvectors: {
          const bool is_batched = library.is_batched(call);
          generic(is_batched ? library.batched_syev_ : library.syevd_,
                  is_batched ? Ending::count : Ending::nothing, call.routine == Routine::eigenvectors ? 1 : 0,
                  int{lower}, Wide{n}, element, a, Wide{leading}, real, numbers, element);
          break;
        }
        case Routine::general_eigenvalues:
          declines = library.geev_.run.address == nullptr;
          if (declines) break;
          generic(library.geev_, Ending::nothing, 0, b != nullptr ? 1 : 0, Wide{n}, element, a, Wide{leading},
                  element, numbers, element, call.c.data, Wide{n}, element, b, Wide{n}, element);
          break;
        case Routine::singular_values:
        case Routine::singular_vectors:
          generic(library.gesvdp_, Ending::perturbation, call.routine == Routine::singular_vectors ? 1 : 0, 1,
                  Wide{n}, Wide{n}, element, a, Wide{leading}, real, numbers, element, b, Wide{n}, element,
                  call.c.at(matrix), Wide{n}, element);
          break;
      }
      return *this;
    }

    /// What a routine takes after its usual arguments.
    enum class Ending : std::uint8_t { nothing, count, perturbation };

    int* info() const { return call.info + matrix; }

    int ask_typed(const Entry& entry, auto... arguments) {
      int elements = 0;
      call_checked(entry.size, session.handle, arguments..., &elements);
      device_bytes = static_cast<std::size_t>(elements) * call.element_bytes();
      return elements;
    }

    /// One of the older routines, which have a name for each type.
    void typed(const Entry& entry, auto... arguments) {
      const int elements = ask_typed(entry, arguments...);
      if (runs) call_checked(entry.run, session.handle, arguments..., call.workspace, elements, info());
    }

    void generic(const Entry& entry, Ending ending, auto... arguments) {
      std::size_t host_bytes = 0;
      const auto ask = [&](auto... last) {
        call_checked(entry.size, session.handle, session.parameters, arguments..., &device_bytes, &host_bytes,
                     last...);
      };
      ending == Ending::count ? ask(Wide{call.count}) : ask();
      if (!runs) return;
      if (host_bytes > session.host_work.size()) {
        if (session.last_call) session.last_call->synchronize();
        session.host_work.resize(host_bytes);
      }
      const auto run = [&](auto... last) {
        call_checked(entry.run, session.handle, session.parameters, arguments..., call.workspace,
                     call.workspace_bytes, session.host_work.data(), host_bytes, info(), last...);
      };
      // The polar decomposition perturbs a matrix that is nearly singular, and says by how much.
      double perturbation = 0;
      ending == Ending::count          ? run(Wide{call.count})
      : ending == Ending::perturbation ? run(&perturbation)
                                       : run();
      declines = perturbation != 0;
    }

    Session& session;
    const SolverCall& call;
    Index matrix;
    bool runs;
    std::size_t device_bytes = 0;
    bool declines = false;
  };

  /// The release of CUDA 13 has no kernels for Volta.
  bool suits(const streams::StreamDevice& device) const {
    int major = 0;
    const bool is_volta = device.chip() == "sm_70" || device.chip() == "sm_72";
    return !is_volta || (get_property_(0, &major) == 0 && major < 12);
  }

  bool is_batched(const SolverCall& call) const {
    return (call.routine == Routine::eigenvalues || call.routine == Routine::eigenvectors) &&
           call.count > 1 && batched_syev_.run.address != nullptr &&
           call.count * call.a.rows * call.a.rows <= INT32_MAX;
  }

  int (*create_)(Handle* handle) = nullptr;
  int (*create_parameters_)(Handle* parameters) = nullptr;
  int (*get_property_)(int property, int* value) = nullptr;
  Symbol set_stream_;
  std::array<Entry, 4> getrf_, orgqr_, ormqr_;
  Entry potrf_, geqrf_, syevd_, batched_syev_, gesvdp_, geev_;
  std::mutex mutex_;
  std::map<const DeviceDriver*, Session> sessions_;
};

}  // namespace

SolverLibrary& open_cuda_lapack() { return immortal<Cusolver>(); }

}  // namespace kiln::runtime
