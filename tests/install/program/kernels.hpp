// A small program for trying each way to build with Kiln. Only its kernel files include Kiln's headers.
#pragma once

extern "C" {

/// Whether a loop, a reduction and a kernel with a barrier give the right answers.
bool kernels_are_right();

/// The sum of 0 to `count` - 1, times the FACTOR that other_kernels.cpp was compiled with.
long scaled_sum(long count);

/// The KILN_TARGETS that kernels.cpp was compiled with.
int compiled_targets();
}
