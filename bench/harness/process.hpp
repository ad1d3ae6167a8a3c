// For rows that time a whole process.
#pragma once

#include <string>
#include <vector>

#include "harness/row.hpp"

namespace bench {

/// Runs a command and waits for it.
bool succeeds(std::vector<std::string> command);

/// Times a command from its start to its exit. Its exit status is the check.
void measure_process(Trial& trial, const std::vector<std::string>& command);

/// The path of a program in this program's folder.
std::string program_beside(const char* name);

}  // namespace bench
