// Highway, from its headers alone, for the one instruction set that HWY_BASELINE_TARGETS names.
//
// Its library is not linked: that spends milliseconds on calibrating a timer as it loads, and Debian has no
// archive of it for a static libkiln.
#pragma once

#define HWY_COMPILE_ONLY_STATIC
#define HWY_STATIC_DEFINE
// A program that links libkiln.a may hold another version of Highway.
#define hwy kiln_highway  // NOLINT(readability-identifier-naming)

#include <hwy/highway.h>
