// The calls by which code speaks of derivatives. Nothing defines them: the plugin removes each one, from
// kernels and from the host's code. Those that end in `f` are the same for `float`.
#pragma once

namespace kiln::detail {
extern "C" {

/// `x`, with no derivative.
double kiln_constant(double x) noexcept;
float kiln_constantf(float x) noexcept;

/// `y`, whose derivative also has `slope` times that of `x`.
double kiln_attach(double y, double x, double slope) noexcept;
float kiln_attachf(float y, float x, float slope) noexcept;

/// The code between these two is a *scope*, which is differentiated along one direction.
int kiln_scope_begin() noexcept;
void kiln_scope_end(int scope) noexcept;

/// Why the host's last scope had no derivative, or null. The caller throws, since only the front end knows
/// what catches that. In a kernel the scope fails by itself.
const char* kiln_scope_failure() noexcept;

/// `x`, whose derivative in the scope is `direction`.
double kiln_seed(int scope, double x, double direction) noexcept;
float kiln_seedf(int scope, float x, float direction) noexcept;

/// The derivative of `y` in the scope.
double kiln_tangent(int scope, double y) noexcept;
float kiln_tangentf(int scope, float y) noexcept;

}  // extern "C"
}  // namespace kiln::detail
