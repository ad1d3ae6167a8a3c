// on-device DEVICE[.INSTRUCTION_SET] PROGRAM [ARGUMENT...]
// Runs a test on one device, or reports it as skipped if the machine lacks that device.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("usage: on-device DEVICE[.INSTRUCTION_SET] PROGRAM [ARGUMENT...]\n", stderr);
    return 2;
  }
  const std::string request = argv[1];
  const std::size_t dot = request.find('.');
  setenv("KILN_DEVICE", request.substr(0, dot).c_str(), 1);
  if (dot != std::string::npos) setenv("KILN_CPU_ISA", request.substr(dot + 1).c_str(), 1);
  execv(argv[2], argv + 2);
  std::perror(argv[2]);
  return 1;
}
