// The command line of a benchmark program, its list of rows, and its report.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <tuple>

#include "harness/host.hpp"
#include "harness/row.hpp"

namespace bench {
namespace {

struct Entry {
  Size size;
  std::string name;
  Row::Body body;
};

struct Options {
  bool csv = false;
  bool list = false;
  bool device = false;
  bool help = false;
  std::optional<Size> size;
  std::string filter;
};

constexpr const char* usage = R"(Usage: %s [--csv] [--size small|large] [--filter TEXT] [--list] [--device]

Checks each row's result, then reports the median time of a call and the wait for it.

  --csv          print size,row,peer,microseconds instead of a table
  --size SIZE    run one size instead of both
  --filter TEXT  run the rows whose name holds TEXT, or any part of it between commas
  --list         name the rows without running them
  --device       name the device that they would run on
)";

std::string started_as;

std::vector<Entry>& registry() {
  static std::vector<Entry> entries;
  return entries;
}

const char* name_of(Size size) { return size == Size::small ? "small" : "large"; }

Size parse_size(const std::string& text) {
  if (text != "small" && text != "large")
    throw std::invalid_argument("--size is small or large, not '" + text + "'");
  return text == "small" ? Size::small : Size::large;
}

Layout chosen_layout() {
  const char* setting = std::getenv("KILN_BENCH_LAYOUT");
  const std::string text = setting != nullptr ? setting : "";
  if (text.empty() || text == "plain") return Layout::plain;
  if (text != "odd" && text != "offset")
    throw std::invalid_argument("KILN_BENCH_LAYOUT is plain, odd or offset, not '" + text + "'");
  return text == "odd" ? Layout::odd : Layout::offset;
}

Options parse_options(int argc, char** argv) {
  Options options;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    const std::string name = argument.substr(0, argument.find('='));
    const auto value = [&]() -> std::string {
      if (name != argument) return argument.substr(name.size() + 1);
      if (++i == argc) throw std::invalid_argument(name + " needs a value");
      return argv[i];
    };
    if (argument == "--csv") {
      options.csv = true;
    } else if (argument == "--list") {
      options.list = true;
    } else if (argument == "--device") {
      options.device = true;
    } else if (argument == "--help") {
      options.help = true;
    } else if (name == "--size") {
      options.size = parse_size(value());
    } else if (name == "--filter") {
      options.filter = value();
    } else {
      throw std::invalid_argument("unknown option '" + argument + "'; see --help");
    }
  }
  return options;
}

bool matches(const std::string& name, const std::string& filter) {
  std::istringstream parts(filter);
  for (std::string part; std::getline(parts, part, ',');) {
    if (name.find(part) != std::string::npos) return true;
  }
  return filter.empty();
}

std::vector<Entry> select_rows(const Options& options) {
  std::vector<Entry> rows = registry();
  std::erase_if(rows, [&](const Entry& row) {
    return row.size != options.size.value_or(row.size) || !matches(row.name, options.filter);
  });
  if (rows.empty()) throw std::invalid_argument("no row matches '" + options.filter + "'; see --list");
  std::sort(rows.begin(), rows.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.size, a.name) < std::tie(b.size, b.name);
  });
  return rows;
}

void report(const Entry& row, const Trial& trial, bool csv) {
  if (csv) {
    std::printf("%s,%s,%s,%.3f\n", name_of(row.size), row.name.c_str(), trial.peer().c_str(),
                trial.microseconds());
  } else {
    std::printf("%-6s %-34s %13.2f", name_of(row.size), row.name.c_str(), trial.microseconds());
    if (trial.bytes() > 0)
      std::printf(" %9.1f", static_cast<double>(trial.bytes()) / trial.microseconds() / 1e3);
    std::printf("\n");
  }
  std::fflush(stdout);
}

// A row that fails gives no figure, and the others still run.
bool run_row(const Program& program, const Entry& row, Layout layout, bool csv) {
  try {
    Trial trial(row.size, layout, program.peer, program.wait);
    row.body(trial);
    if (!trial.skip_reason().empty()) {
      std::fprintf(stderr, "%s %s skipped: %s\n", name_of(row.size), row.name.c_str(),
                   trial.skip_reason().c_str());
      return true;
    }
    if (trial.microseconds() <= 0) throw std::logic_error("it measured nothing");
    report(row, trial, csv);
    return true;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s %s failed: %s\n", name_of(row.size), row.name.c_str(), error.what());
    return false;
  }
}

bool run(const Program& program, const Options& options) {
  if (options.help) {
    std::printf(usage, started_as.c_str());
    return true;
  }
  if (options.device) {
    std::puts(program.describe().c_str());
    return true;
  }
  const std::vector<Entry> rows = select_rows(options);
  if (options.list) {
    for (const Entry& row : rows) std::printf("%s %s\n", name_of(row.size), row.name.c_str());
    return true;
  }
  const Layout layout = program.has_layouts ? chosen_layout() : Layout::plain;
  const std::string device = program.describe();
  if (options.csv) {
    std::printf("size,row,peer,microseconds\n");
  } else {
    std::printf("%s\n%-6s %-34s %13s %9s\n", device.c_str(), "size", "row", "microseconds", "GB/s");
  }
  if (rows.back().size == Size::large && program.is_gpu()) recycle_host_memory();
  bool all_passed = true;
  for (const Entry& row : rows) all_passed &= run_row(program, row, layout, options.csv);
  return all_passed;
}

}  // namespace

Row::Row(std::string name, Size size, Body body) {
  registry().push_back({size, std::move(name), std::move(body)});
}

Row::Row(std::string name, Body body) : Row(name, Size::small, body) {
  registry().push_back({Size::large, std::move(name), std::move(body)});
}

const std::string& program_path() { return started_as; }

int run_rows(const Program& program, int argc, char** argv) {
  started_as = argv[0];
  try {
    return run(program, parse_options(argc, argv)) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 2;
  }
}

}  // namespace bench
