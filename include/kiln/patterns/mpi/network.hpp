// A split's messages over MPI. It is all in this header, so it suits whichever MPI the program uses.
#pragma once

#include <mpi.h>
#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/patterns/split/network.hpp"
#include "kiln/runtime/job.hpp"

namespace kiln::detail {

inline void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw Error(std::string(call) + ": " + text);
}

inline bool mpi_is_running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

inline void require_mpi(const char* operation, MPI_Comm communicator) {
  if (!mpi_is_running()) {
    throw Error(std::string(operation) +
                ": MPI is not running; call it within kiln::mpi::run, or after MPI_Init");
  }
  if (communicator == MPI_COMM_NULL) throw Error(std::string(operation) + ": the communicator is null");
  // In case the launcher is one whose variables the runtime does not know.
  if (int rank = 0; MPI_Comm_rank(MPI_COMM_WORLD, &rank) == MPI_SUCCESS) set_job_rank(rank);
}

/// Whether this MPI takes addresses in the device's own memory.
inline bool mpi_reaches(Device device) {
  const std::string_view backend = device.backend();
  if (const char* text = std::getenv("KILN_MPI_DEVICE_POINTERS"); text != nullptr && *text != 0) {
    const std::string_view forced = text;
    if (forced != "0" && forced != "1") {
      throw Error("KILN_MPI_DEVICE_POINTERS is \"" + std::string(forced) + "\", which is neither 0 nor 1");
    }
    return forced == "1" && (backend == "cuda" || backend == "hip");
  }
#if defined(OMPI_HAVE_MPI_EXT_CUDA)
  if (backend == "cuda") return MPIX_Query_cuda_support() != 0;
#endif
#if defined(OMPI_HAVE_MPI_EXT_ROCM)
  if (backend == "hip") return MPIX_Query_rocm_support() != 0;
#endif
  // Of MPICH's shorter forms of this call, Cray's MPICH 8 lacks the one for HIP, and before MPICH 4 the one
  // for CUDA can abort.
  int supported = 0;
#if defined(MPIX_GPU_SUPPORT_CUDA)
  if (backend == "cuda" && MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported) != MPI_SUCCESS)
    return false;
#endif
#if defined(MPIX_GPU_SUPPORT_HIP)
  if (backend == "hip" && MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, &supported) != MPI_SUCCESS)
    return false;
#endif
  return supported != 0;
}

/// It has a communicator of its own, so its tags meet nobody else's.
class MpiNetwork final : public Network {
 public:
  explicit MpiNetwork(MPI_Comm communicator) {
    check_mpi(MPI_Comm_dup(communicator, &communicator_), "MPI_Comm_dup");
    MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(communicator_, &process_);
    MPI_Comm_size(communicator_, &process_count_);
    // Not marked as commutative, so that every rank gets the same bits.
    check_mpi(MPI_Op_create(&apply_combiner, 0, &op_), "MPI_Op_create");
  }
  MpiNetwork(const MpiNetwork&) = delete;
  MpiNetwork& operator=(const MpiNetwork&) = delete;

  ~MpiNetwork() override {
    // Freeing a communicator may wait for ranks that know nothing of this one's exception.
    if (!mpi_is_running() || std::uncaught_exceptions() > 0) return;
    for (auto& [bytes, type] : types_) MPI_Type_free(&type);
    MPI_Op_free(&op_);
    MPI_Comm_free(&communicator_);
  }

  int process() const override { return process_; }
  int process_count() const override { return process_count_; }
  bool reaches(Device device) const override { return mpi_reaches(device); }

  void send(int to, int tag, const void* data, std::size_t bytes) override {
    post(&MPI_Isend, "MPI_Isend", to, tag, static_cast<const char*>(data), bytes);
  }
  void receive(int from, int tag, void* data, std::size_t bytes) override {
    post(&MPI_Irecv, "MPI_Irecv", from, tag, static_cast<char*>(data), bytes);
  }

  void wait(int tag) override {
    auto pending = requests_.extract(tag);
    if (pending.empty()) return;
    std::vector<MPI_Request>& requests = pending.mapped();
    check_mpi(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE),
              "MPI_Waitall");
  }

  void combine_all(void* value, const Combiner& combiner) override {
    current_combiner() = &combiner;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, value, 1, type_of(combiner.bytes), op_, communicator_),
              "MPI_Allreduce");
  }

 private:
  /// MPI counts in an `int`.
  static constexpr std::size_t max_message_bytes = std::size_t{1} << 30;

  /// MPI gives an operator no context.
  static const Combiner*& current_combiner() {
    thread_local const Combiner* combiner = nullptr;
    return combiner;
  }

  static void apply_combiner(void* earlier, void* later, int* count,
                             MPI_Datatype* /*type*/) {  // NOLINT(readability-non-const-parameter)
    if (*count > 0) current_combiner()->combine(current_combiner()->op, earlier, later);
  }

  template <class Call, class Byte>
  void post(Call call, const char* name, int peer, int tag, Byte* data, std::size_t bytes) {
    for (std::size_t done = 0; done < bytes; done += max_message_bytes) {
      const int count = static_cast<int>(std::min(bytes - done, max_message_bytes));
      MPI_Request& request = requests_[tag].emplace_back(MPI_REQUEST_NULL);
      check_mpi(call(data + done, count, MPI_BYTE, peer, tag, communicator_, &request), name);
    }
  }

  MPI_Datatype type_of(std::size_t bytes) {
    const auto [entry, is_new] = types_.try_emplace(bytes, MPI_DATATYPE_NULL);
    if (is_new) {
      check_mpi(MPI_Type_contiguous(static_cast<int>(bytes), MPI_BYTE, &entry->second),
                "MPI_Type_contiguous");
      check_mpi(MPI_Type_commit(&entry->second), "MPI_Type_commit");
    }
    return entry->second;
  }

  MPI_Comm communicator_ = MPI_COMM_NULL;
  MPI_Op op_ = MPI_OP_NULL;
  int process_ = 0;
  int process_count_ = 0;
  std::map<int, std::vector<MPI_Request>> requests_;
  std::map<std::size_t, MPI_Datatype> types_;
};

}  // namespace kiln::detail
