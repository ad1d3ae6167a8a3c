// self-test CASE MILLISECONDS: repeats one case on the current device for that long.
// Built with -DONLY_CASE=name, it holds the kernels of that case alone.
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "arrays.hpp"
#include "kernels.hpp"

namespace {

struct Case {
  const char* name;
  void (*run)(self_test::Round&);
};

#define QUOTED(name) #name
#define CASE(name) {QUOTED(name), self_test::name}

// The script `run` takes the names from these lines.
constexpr Case cases[] = {
#ifdef ONLY_CASE
    CASE(ONLY_CASE),
#else
    CASE(loops),  CASE(barriers), CASE(collectives), CASE(atomics),  CASE(integers),
    CASE(floats), CASE(doubles),  CASE(calls),       CASE(failures), CASE(queues),
    CASE(scans),  CASE(sorts),    CASE(products),
#endif
};

int repeat(const Case& chosen, std::chrono::milliseconds duration) {
  constexpr unsigned seconds_to_hang = 180;
  const auto end = std::chrono::steady_clock::now() + duration;
  int number = 0;
  do {
    alarm(seconds_to_hang);
    self_test::Round round(number);
    try {
      chosen.run(round);
    } catch (const std::exception& error) {
      std::printf("round %d, of size %lld: %s\n", number, static_cast<long long>(round.size), error.what());
      return EXIT_FAILURE;
    }
    ++number;
  } while (std::chrono::steady_clock::now() < end);
  std::printf("%d %s\n", number, number == 1 ? "round" : "rounds");
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  for (const Case& each : cases) {
    if (argc == 3 && std::string_view(argv[1]) == each.name)
      return repeat(each, std::chrono::milliseconds(std::atol(argv[2])));
  }
  std::fputs("usage: self-test CASE MILLISECONDS\n", stderr);
  return 2;
}
