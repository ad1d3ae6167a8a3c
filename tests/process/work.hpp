// What the cases have Kiln do. The kernels are in one file, so that the cases compile quickly.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <functional>
#include <kiln/arrays/array.hpp>
#include <string>
#include <vector>

namespace process {

kiln::Array<int> zeros(kiln::Index count);
void add_one(const kiln::Array<int>& counts);
kiln::Index total(const kiln::Array<int>& counts);
/// Prints "finished".
void print_later();
/// Fails with "too far".
void fail_later();
/// Sets `flags(0)`, and runs until `flags(1)` is set. It is for the CPU.
void run_until_told(const kiln::Array<int>& flags);
std::vector<float> draw();

std::vector<float> divide(const std::vector<float>& values, float divisor);
std::vector<float> evenly_spaced(float last);
std::vector<float> sorted(const std::vector<float>& values);
std::vector<float> squared(const std::vector<float>& matrix, kiln::Index size);

/// The message of the `kiln::Error` that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

/// Runs `action` in a new process that then exits, and matches what that wrote to the standard error stream.
void expect_process(const std::function<void()>& action, const std::string& pattern, int status = 0);

}  // namespace process
