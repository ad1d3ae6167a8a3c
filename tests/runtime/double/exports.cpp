// Gives the double's functions the drivers' names, and makes chosen calls fail.
#include <string_view>
#include <type_traits>

#include "machine.hpp"
#include "runtime/backends/cuda/nvtx.hpp"

namespace driver_double {
namespace {

/// The error for this call, or 0.
int fault() {
  const bool chosen = record().calls++ == record().failing_call;
  if (record().lost) return illegal_address;
  if (!chosen) return 0;
  return record().fails_for_memory ? kiln::runtime::streams::out_of_memory : injected_error;
}

/// Nothing can be done about a release that fails, so one takes effect whatever it returns.
constexpr bool releases(std::string_view name) {
  return name.starts_with("free") || name.starts_with("destroy") || name.starts_with("un");
}

template <const auto& table, auto member, bool can_fail, bool always_acts, class Function>
struct Export;

template <const auto& table, auto member, bool can_fail, bool always_acts, class Result, class... Arguments>
struct Export<table, member, can_fail, always_acts, Result (*)(Arguments...)> {
  static Result call(Arguments... arguments) {
    const std::scoped_lock lock(mutex());
    if constexpr (can_fail) {
      const int error = fault();
      if (error != 0 && always_acts) (table.*member)(arguments...);
      const int result = error != 0 ? error : (table.*member)(arguments...);
      if (result != 0 && result != kiln::runtime::streams::not_ready) last_error() = result;
      return result;
    } else {
      return (table.*member)(arguments...);
    }
  }
};

}  // namespace

// An indirect function can stand for a template's instance whatever its signature.
#define EXPORT(table, member, symbol)                                                                 \
  extern "C" auto resolve_##symbol() -> void (*)() {                                                  \
    return reinterpret_cast<void (*)()>(&Export<table, &std::remove_cvref_t<decltype(table)>::member, \
                                                !std::string_view(#member).starts_with("error_"),     \
                                                releases(#member), decltype(table.member)>::call);    \
  }                                                                                                   \
  extern "C" [[gnu::ifunc("resolve_" #symbol)]] void symbol();
#define EXPORT_api(member, symbol) EXPORT(shared_api, member, symbol)

#define EXPORT_own(member, symbol) EXPORT(cuda_api, member, symbol)
#define KILN_FUNCTION(table, member, symbol) EXPORT_##table(member, symbol)
#include "runtime/backends/cuda/functions.def"
#undef EXPORT_own

#define EXPORT_own(member, symbol) EXPORT(hip_api, member, symbol)
#define KILN_FUNCTION(table, member, symbol) EXPORT_##table(member, symbol)
#include "runtime/backends/hip/functions.def"

// The double is also each vendor's profiler.
extern "C" int roctxRangePushA(const char* text) {  // NOLINT(readability-identifier-naming)
  if (record().logging) record().profiler_ranges.emplace_back(text);
  return 0;
}

extern "C" int roctxRangePop() { return roctxRangePushA("end"); }  // NOLINT(readability-identifier-naming)

extern "C" int InitializeInjectionNvtx2(const void* (*get_export)(std::uint32_t)) {
  using namespace kiln::runtime::cuda;
  using Slot = void (*)();
  struct Callbacks {
    std::size_t bytes;
    int (*get_table)(unsigned module, Slot*** table, unsigned* size);
  };
  Slot** table = nullptr;
  static_cast<const Callbacks*>(get_export(callbacks_export))->get_table(core_module, &table, nullptr);
  static constexpr auto note = [](const char* text) {
    record().profiler_ranges.emplace_back(text);
    return 0;
  };
  *table[push_range_slot] = reinterpret_cast<Slot>(+note);
  *table[pop_range_slot] = reinterpret_cast<Slot>(+[] { return note("end"); });
  return 1;
}

}  // namespace driver_double
