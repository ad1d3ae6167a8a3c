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

void StreamBlas::multiply(DeviceDriver& device, QueueDriver& queue, const BlasProduct& p) {
  const Current current(static_cast<StreamDevice&>(device));
  const std::scoped_lock lock(mutex_);
  Session& session = sessions_[&device];
  if (session.last_product) queue.wait(*session.last_product);
  check(set_stream_(session.handle, queue.native_handle()), "use the queue");
  const auto form = [&](const detail::BlasMatrix& x) {
    return x.transposed ? dialect_.transposed : dialect_.plain;
  };
  Gemm* const gemm = gemm_[static_cast<std::size_t>(p.type)];
  check(gemm(session.handle, form(p.a), form(p.b), p.m, p.n, p.k, p.alpha, p.a.data, p.a.leading, p.b.data,
             p.b.leading, p.beta, p.c.data, p.c.leading),
        "multiply the matrices");
  if (dialect_.shares_workspace) session.last_product = queue.record(false);
}

}  // namespace kiln::runtime::streams
