#include "harness/process.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/data.hpp"

extern char** environ;

namespace bench {

bool succeeds(std::vector<std::string> command) {
  std::vector<char*> arguments;
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  int status = -1;
  if (posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0)
    waitpid(child, &status, 0);
  return status == 0;
}

void measure_process(Trial& trial, const std::vector<std::string>& command) {
  const auto run = [&] { expect(succeeds(command), command[0] + " failed"); };
  trial.measure(run, [] {});
}

std::string program_beside(const char* name) {
  return program_path().substr(0, program_path().rfind('/') + 1) + name;
}

}  // namespace bench
