// How this translation unit is being compiled. `kiln-c++` and the CMake package define
// KILN_TARGETS (a sum of `Target` values) with the plugin, and KILN_OPTIONS (a sum of `KernelOption` values).
#pragma once

#include <cstdint>

#include "kiln/detail/abi/records.hpp"

// These change the layout of strings and containers, which a program exchanges with libkiln.
#ifdef _GLIBCXX_DEBUG
#error \
    "kiln: _GLIBCXX_DEBUG changes the containers that libkiln was built with. Define _GLIBCXX_ASSERTIONS instead"
#endif
#if defined(_GLIBCXX_USE_CXX11_ABI) && !_GLIBCXX_USE_CXX11_ABI
#error "kiln: libkiln needs the std::string of C++11. Do not define _GLIBCXX_USE_CXX11_ABI as 0"
#endif

#ifndef KILN_TARGETS
#define KILN_TARGETS 0
#endif
#ifndef KILN_OPTIONS
#define KILN_OPTIONS 0
#endif

#ifdef __FAST_MATH__
#define KILN_DETAIL_PASTE(targets, options) mode_##targets##_##options##_fast
#else
#define KILN_DETAIL_PASTE(targets, options) mode_##targets##_##options
#endif
#define KILN_DETAIL_NAME_MODE(targets, options) KILN_DETAIL_PASTE(targets, options)

// The linker keeps one arbitrary copy of an inline function. Functions that launch kernels live in this
// inline namespace, so that a copy built for other targets, or without the plugin, cannot win.
#define KILN_DETAIL_MODE KILN_DETAIL_NAME_MODE(KILN_TARGETS, KILN_OPTIONS)

// Unrolls the next loop this many times. g++ warns about its own pragma on any loop whose condition branches.
#ifdef __clang__
#define KILN_DETAIL_PRAGMA(text) _Pragma(#text)
#define KILN_DETAIL_UNROLL(factor) KILN_DETAIL_PRAGMA(unroll factor)
#else
#define KILN_DETAIL_UNROLL(factor)
#endif

#if KILN_TARGETS == 0 && (KILN_OPTIONS & 4) != 0 && defined(__FAST_MATH__)
#error "kiln: without the plugin, strict math and -ffast-math exclude each other"
#endif

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// A default template argument that does the same for members of types that every mode shares.
struct Mode {};

inline constexpr bool has_plugin = KILN_TARGETS != 0;
inline constexpr std::uint32_t build_targets = KILN_TARGETS | bit(Target::cpu) | bit(Target::check);
inline constexpr std::uint32_t build_options = KILN_OPTIONS;

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
