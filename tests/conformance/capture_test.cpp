// What a kernel reaches through references, `this` and globals, and through containers with a
// kiln::Allocator.
#include <sys/mman.h>

#include <map>
#include <memory>
#include <numeric>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Array;
using kiln::Item;

template <class T>
using Vector = std::vector<T, kiln::Allocator<T>>;

KILN_DEVICE_SUITE(Capture);

/// Whether only the launch's copies of the host's data can be used, as on a GPU.
bool is_apart(const kiln::Capabilities& capabilities) {
  return kiln::detail::has_plugin && !capabilities.prefers_loops;
}

/// Whether the host and the device have addresses in common. If not, the error must say so.
bool has_containers() {
  try {
    return Vector<int>(1).size() == 1;
  } catch (const kiln::Error& error) {
    EXPECT_TRUE(contains_all(error.what(), {"Allocator", "use a kiln::Array"}));
    return false;
  }
}

struct Material {
  int offset = 0;
  std::array<int, 3> weights{};
  const Material* next = nullptr;
};

int scale = 1;
Array<int> global_terms;

struct Solver {
  Array<int, 2> in = kiln::to_device(iota(12), {3, 4});
  Array<int, 2> out = kiln::zeros<int>({3, 4});
  const Material* material = nullptr;
  bool follows = false;
  int mode = 0;
  int* tally = nullptr;

  void step(const kiln::Queue& queue) const {
    kiln::parallel_for(queue, out.shape(), [this](Index i, Index j) {
      out(i, j) = in(i, j) * material->weights[i] * scale + std::max(in(i, j), material->offset);
      if (follows) out(i, j) += material->next->offset;
      if (mode == 1) out(i, j) += material[in(i, j)].offset;
      if (mode > 2) kiln::atomic_add(*tally, 1);
    });
  }
  void step() const { step(out.device().default_queue()); }
};

std::vector<int> stepped(const Material& material, int extra = 0) {
  return tabulate(12, [&](Index k) {
    const auto in = static_cast<int>(k);
    return in * material.weights[k / 4] * scale + std::max(in, material.offset) + extra;
  });
}

TEST_P(Capture, CopiesMembersAndGlobalsAtTheLaunch) {
  const Material last{.offset = 1000};
  const auto material = std::make_unique<Material>(Material{5, {1, 2, 3}, &last});
  Solver solver{.material = material.get(), .follows = true};
  for (const int factor : {2, 3}) {
    scale = factor;
    const std::vector<int> expected = stepped(*material, 1000);
    solver.step();
    scale = 1;
    material->weights[1] += 10;
    EXPECT_TRUE(holds(solver.out, expected));
    solver.out = kiln::zeros<int>({4, 3}).transposed();
  }
}

TEST_P(Capture, LeavesPathsThatAreNotTaken) {
  void* gone = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (const void* next : {static_cast<void*>(nullptr), gone}) {
    const Material material{5, {1, 2, 3}, static_cast<const Material*>(next)};
    const Solver solver{.material = &material};
    solver.step();
    EXPECT_TRUE(holds(solver.out, stepped(material)));
  }
  munmap(gone, 4096);

  const Material material;
  int tally = 0;
  Solver solver{.material = &material, .mode = 2, .tally = &tally};
  solver.step();
  solver.mode = 3;
  if (is_apart(capabilities())) {
    EXPECT_TRUE(fails_with({"writes through a host pointer"}, [&] { solver.step(); }));
    solver.mode = 1;
    EXPECT_TRUE(fails_with({"bounds"}, [&] { solver.step(); }));
  } else {
    solver.step();
    EXPECT_EQ(tally, 12);
  }
}

TEST_P(Capture, ReadsDeviceMemoryInPlace) {
  const auto last = kiln::to_device(std::vector{Material{.offset = 1000}});
  const Material material{5, {1, 2, 3}, last.data()};
  const auto on_device = kiln::to_device(std::vector{material});
  for (const Material* start : {&material, static_cast<const Material*>(on_device.data())}) {
    const Solver solver{.material = start, .follows = true};
    solver.step();
    EXPECT_TRUE(holds(solver.out, stepped(material, 1000)));
  }
}

TEST_P(Capture, TracksArraysLikeArguments) {
  const Material material{5, {1, 2, 3}};
  Solver solver{.material = &material};
  const auto of_input = solver.in + 1;
  const auto of_output = solver.out + 1;
  const kiln::Queue other;
  solver.step(other);
  EXPECT_TRUE(holds(solver.out, stepped(material)));
  EXPECT_EQ(kiln::sum(of_input), 78);
  EXPECT_TRUE(fails_with({"kiln::live"}, [&] { return kiln::sum(of_output); }));
  if (!is_apart(capabilities())) return;

  const kiln::DeviceScope elsewhere(kiln::device("cpu"));
  EXPECT_TRUE(fails_with({"another device"}, [&] { solver.step(kiln::current_device().default_queue()); }));
  solver.out = solver.out.slice(0).broadcast_to({3, 4});
  EXPECT_TRUE(fails_with({"broadcast"}, [&] { solver.step(); }));
}

TEST_P(Capture, IsCopiedWhenAGraphIsCaptured) {
  if (!kiln::detail::has_plugin) GTEST_SKIP() << "nothing is copied without the plugin";
  Material material{5, {1, 2, 3}};
  const std::vector<int> expected = stepped(material);
  auto solver = std::make_unique<Solver>(Solver{.material = &material});
  const Array<int, 2> out = solver->out;
  const kiln::Graph graph = kiln::capture([&] { solver->step(); });
  solver.reset();
  material = {};
  const auto reused = kiln::full(12, -1);
  graph.replay();
  EXPECT_TRUE(holds(out, expected));
}

int computed_once(Index i) {
  static const std::array<int, 2> values = {scale + 6, scale + 7};
  return values[i % 2];
}

TEST_P(Capture, IndexesArraysHoweverTheyAreReached) {
  struct Fields {
    std::array<Array<int>, 2> parts;
  };
  const Fields fields{{kiln::full(4, 10), kiln::full(4, 20)}};
  const auto ones = kiln::ones<int>({2, 4});
  global_terms = kiln::full(4, 300);
  kiln::View<int> view = fields.parts[0].view();
  const auto term = [ones, &view](Index i, const Fields& fields) {
    return ones.slice(1)[i] + fields.parts[i % 2](i) + global_terms.at(i) + view(i) + computed_once(i);
  };
  const auto total = [&] { return kiln::parallel_reduce(4, term, fields); };
  {
    // Without the plugin nothing finds the arrays' device.
    const kiln::DeviceScope scope(kiln::detail::has_plugin ? kiln::device("check:2") : device());
    EXPECT_EQ(total(), 4 + 60 + 1200 + 40 + 30);
  }
  view = kiln::zeros<int>(4).view();
  if (kiln::detail::has_plugin) {
    EXPECT_TRUE(fails_with({"freed"}, total));
  }
  global_terms = {};
}

TEST_P(Capture, WorksInMap) {
  const auto table = kiln::to_device({10, 20, 30});
  int low = 1;
  int high = 100;
  const auto look_up = [&, table](int k) { return table(k) + *(k == 0 ? &low : &high); };
  EXPECT_TRUE(holds(kiln::copy(kiln::map(look_up, kiln::to_device({2, 0, 1}))), {130, 11, 120}));
}

TEST_P(Capture, SpillsWhatDoesNotFitInTheArguments) {
  std::array<int, 1500> by_value{};
  std::array<short, 5000> by_reference{};
  std::iota(by_value.begin(), by_value.end(), 0);
  std::iota(by_reference.begin(), by_reference.end(), 0);
  const auto out = kiln::zeros<int>(1500);
  const auto add = [&] {
    kiln::launch(1500, [&, by_value](Item<1> item) {
      const Index i = item.global(0);
      out(i) += by_value[i] + by_reference[4999 - i];
    });
  };
  add();
  const kiln::Graph graph = kiln::capture(add);
  if (kiln::detail::has_plugin) by_reference = {};
  graph.replay();
  graph.replay();
  EXPECT_TRUE(holds_only(out, 3 * 4999));
}

template <class Container>
void double_into(Container& to, const Container& from) {
  kiln::parallel_for(std::ssize(to), [&](Index i) { to[i] = 2 * from[i]; });
}

TEST_P(Capture, RefusesUnboundedHostMemoryWithItsLine) {
  const std::string line = "capture_test.cpp:" + std::to_string(__LINE__ - 4);
  std::vector<int> to = iota(3);
  std::span<int> on_host(to);
  if (!is_apart(capabilities())) {
    double_into(on_host, on_host);
    EXPECT_EQ(to, std::vector({0, 2, 4}));
    return;
  }
  // One kernel, with pointers that lead to different places.
  const auto elements = kiln::zeros<int>(3);
  std::span<int> on_device(elements.data(), 3);
  EXPECT_TRUE(fails_with({line, "writes through a host pointer"}, [&] { double_into(on_host, on_device); }));
  EXPECT_TRUE(fails_with({line, "bounds"}, [&] { double_into(on_device, on_host); }));
  double_into(on_device, on_device);
}

TEST_P(Capture, ContainersMayBeUsedAsInASerialProgram) {
  if (!has_containers()) GTEST_SKIP() << "no addresses in common with the host";
  const Index n = scaled(1 << 18, 5000);
  Vector<int> to(n);
  for (int round = 1; round < 4; ++round) {
    double_into(to, Vector<int>(n, round));
    const Vector<int> reused(n, -1);
    EXPECT_EQ(std::ranges::count(to, 2 * round), n);
  }
  Vector<int> from(n);
  const kiln::Graph graph = kiln::capture([&] { double_into(to, from); });
  from.back() = 21;
  graph.replay();
  EXPECT_EQ(to.back(), 42);

  const auto material = std::allocate_shared<Material>(kiln::Allocator<Material>(), Material{5, {1, 2, 3}});
  const Solver solver{.material = material.get()};
  const std::vector<int> expected = stepped(*material);
  solver.step();
  *material = {};
  EXPECT_TRUE(holds(solver.out, expected));
}

TEST_P(Capture, ContainersMayHoldContainersAndArrays) {
  if (!has_containers()) GTEST_SKIP() << "no addresses in common with the host";
  struct Row {
    Vector<int> values;
    Array<int> sum = kiln::zeros<int>(1);
  };
  Vector<Row> rows(3);
  for (int k = 0; k < 3; ++k) rows[k].values.assign(k + 1, 10);
  const auto before = rows[2].sum + 0;
  kiln::launch(3, [&](Item<1> item) {
    Row& row = rows[item.global(0)];
    for (int& value : row.values) row.sum(0) += ++value;
  });
  EXPECT_EQ(rows[2].values.back(), 11);
  EXPECT_TRUE(holds_only(rows[2].sum, 33));
  if (kiln::detail::has_plugin) {
    EXPECT_TRUE(fails_with({"kiln::live"}, [&] { return kiln::sum(before); }));
  }
}

TEST_P(Capture, SmallObjectsShareAllocations) {
  if (!has_containers()) GTEST_SKIP() << "no addresses in common with the host";
  struct alignas(64) Wide {
    int value;
  };
  const kiln::MemoryStatistics before = kiln::memory_statistics();
  {
    std::map<int, Wide, std::less<>, kiln::Allocator<std::pair<const int, Wide>>> objects;
    for (int k = 0; k < 20'000; ++k) objects[k].value = k;
    EXPECT_LT(kiln::memory_statistics().allocations - before.allocations, 2000U);
    std::erase_if(objects, [](const auto& entry) { return entry.first % 2 == 0; });
    for (int k = 20'000; k < 30'000; ++k) objects[k].value = k;
    EXPECT_TRUE(std::ranges::all_of(objects, [](const auto& entry) {
      return entry.second.value == entry.first && reinterpret_cast<std::uintptr_t>(&entry.second) % 64 == 0;
    }));
  }
  EXPECT_EQ(kiln::memory_statistics().used_bytes, before.used_bytes);
}

}  // namespace
}  // namespace conformance
