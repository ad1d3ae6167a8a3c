#include "runtime/backends/streams/blas.hpp"

#include "runtime/process/exit.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime::streams {

StreamBlas::StreamBlas(const SharedLibrary& library, const BlasDialect& dialect) : dialect_(dialect) {
  library.bind(create_, dialect.create);
  library.bind(set_stream_, dialect.set_stream);
  for (std::size_t type = 0; type < gemm_.size(); ++type) library.bind(gemm_[type], dialect.gemm[type]);
}

void StreamBlas::check(int status, const char* action) const {
  if (status != 0)
    fail("matmul: ", dialect_.name, " could not ", action, " (status ", status, "); set KILN_NO_BLAS=1");
}

bool StreamBlas::serves(DeviceDriver& driver) {
  auto& device = static_cast<StreamDevice&>(driver);
  const Current current(device);
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = sessions_.try_emplace(&driver);
  Session& session = entry->second;
  if (is_new) {
    session.started = suits(device) && create_(&session.handle) == 0 && configure(session.handle) == 0;
    finish_work_at_exit();
  }
  return session.started;
}

bool StreamBlas::multiply(DeviceDriver& device, QueueDriver& queue, const BlasProduct& p) {
  const Current current(static_cast<StreamDevice&>(device));
  const std::scoped_lock lock(mutex_);
  Session& session = sessions_[&device];
  if (session.last_product) queue.wait(*session.last_product);
  check(set_stream_(session.handle, queue.native_handle()), "use the queue");
  const int status = p.is_classic()
                         ? gemm_[static_cast<std::size_t>(p.type)](
                               session.handle, form_of(p.a), form_of(p.b), p.m, p.n, p.k, p.alpha, p.a.data,
                               p.a.leading, p.b.data, p.b.leading, p.beta, p.c.data, p.c.leading)
                         : multiply_any(session.handle, p);
  if (status == dialect_.lacking[0] || status == dialect_.lacking[1]) return false;
  check(status, "multiply the matrices");
  if (dialect_.shares_workspace) session.last_product = queue.record(false);
  return true;
}

}  // namespace kiln::runtime::streams
