// libFuzzer's way into the parser of .npy headers. Whatever that accepts must be in the file, and must come
// back the same from the header that Kiln would write for it.
#include <algorithm>
#include <cstdlib>

#include "io/npy/header.hpp"

namespace {

using namespace kiln::io;

void require(bool condition) {
  if (!condition) std::abort();
}

void parse(std::string_view start, std::uint64_t file_bytes) {
  NpyHeader header;
  try {
    header = parse_npy_header(start, file_bytes);
  } catch (const kiln::Error& error) {
    return require(std::string_view(error.what()).find('\n') == std::string_view::npos);
  }
  require(is_number(header.type) && header.bytes <= file_bytes);
  // Counted by division, unlike in the parser.
  std::uint64_t room = (file_bytes - header.bytes) / header.type.bytes;
  for (const kiln::Index extent : header.shape) {
    require(extent >= 0);
    room /= static_cast<std::uint64_t>(std::max<kiln::Index>(extent, 1));
  }
  require(room > 0 || std::ranges::count(header.shape, 0) > 0);

  if (header.shape.size() > kiln::max_rank) return;
  const NpyHeader again = parse_npy_header(make_npy_header(header.type, header.shape), UINT64_MAX);
  require(again.type == header.type && again.shape == header.shape && again.bytes % 64 == 0);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  parse(file, size);
  // Most changes to the text would spoil its length, so it is also tried with the right one, in a large file.
  const std::string_view text = file.substr(std::min<std::size_t>(size, 10), 0xffff);
  const char preamble[] = {'\x93',
                           'N',
                           'U',
                           'M',
                           'P',
                           'Y',
                           1,
                           0,
                           static_cast<char>(text.size()),
                           static_cast<char>(text.size() >> 8)};
  parse(std::string(preamble, sizeof preamble).append(text), std::uint64_t{1} << 40);
  return 0;
}
