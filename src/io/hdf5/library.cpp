// The library keeps a stack of errors, whose innermost entry has the cause.
#include "io/hdf5/library.hpp"

#include <algorithm>
#include <string>

#include "kiln/runtime/error.hpp"

namespace kiln::io::hdf5 {
namespace {

constinit detail::Mutex library_mutex;

struct Failure {
  std::string cause = "no reason is given";
  const char* meaning = "libhdf5 has failed";
};

herr_t note_error(unsigned depth, const H5E_error2_t* error, void* context) noexcept {
  Failure& failure = *static_cast<Failure*>(context);
  if (depth == 0 && error->desc != nullptr) failure.cause = error->desc;
  if (error->min_num == H5E_TRUNCATED) failure.meaning = "it is cut short";
  if (error->min_num == H5E_NOTHDF5) failure.meaning = "it is not an HDF5 file";
  if (error->min_num == H5E_CANTLOCKFILE)
    failure.meaning = "it cannot be locked, as when a program has it open for writing";
  return 0;
}

}  // namespace

Session::Session() : lock_(library_mutex) {
  H5Eget_auto2(H5E_DEFAULT, &handler_, &handler_context_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Session::~Session() {
  H5Eclear2(H5E_DEFAULT);
  H5Eset_auto2(H5E_DEFAULT, handler_, handler_context_);
}

void fail_in_library() {
  Failure failure;
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, &note_error, &failure);
  std::erase(failure.cause, '\n');
  throw Error(failure.meaning + (": " + failure.cause));
}

}  // namespace kiln::io::hdf5
