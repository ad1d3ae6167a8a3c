#include "runtime/process/crew.hpp"

#include <exception>
#include <system_error>
#include <thread>
#include <vector>

#include "runtime/process/affinity.hpp"
#include "runtime/process/gate.hpp"

namespace kiln::runtime {

void work_as_crew(std::size_t members, const std::function<void(std::size_t)>& work) {
  const Inside inside;
  std::vector<std::exception_ptr> failures(members);
  const auto run = [&](std::size_t member) {
    try {
      work(member);
    } catch (...) {
      failures[member] = std::current_exception();
    }
  };
  std::vector<std::thread> threads;
  threads.reserve(members);
  try {
    const Unpinned unpinned;
    for (std::size_t member = 1; member < members; ++member) {
      threads.emplace_back([&run, member] { stay_inside(), run(member); });
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): those that did start do it all.
  }
  run(0);
  for (std::thread& thread : threads) thread.join();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace kiln::runtime
