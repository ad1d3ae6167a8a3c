// A magic string, a version, a length, and then a Python dictionary such as
// {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
#include "io/npy/header.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>

#include "kernel/describe.hpp"
#include "runtime/support.hpp"

namespace kiln::io {
namespace {

using namespace runtime;
using enum StoredType::Kind;

static_assert(std::endian::native == std::endian::little, "'<' is taken to be this machine's byte order");

constexpr std::string_view magic = "\x93NUMPY";
/// The magic string and the two bytes of the version.
constexpr std::size_t length_offset = magic.size() + 2;
/// Far more than any array of numbers needs.
constexpr std::size_t most_header_bytes = std::size_t{1} << 20;

struct Code {
  char letter;
  StoredType::Kind kind;
};
constexpr Code codes[] = {
    {'b', boolean}, {'i', signed_integer}, {'u', unsigned_integer}, {'f', floating}, {'c', complex}};

[[noreturn]] void refuse_other_file(std::string_view start) {
  if (start.empty()) fail("it is empty");
  if (start.starts_with("PK")) {
    fail("it is a .npz or other zip archive, not a .npy file; unzip it, and load one of the files in it");
  }
  if (start.starts_with("\x89HDF")) fail("it is an HDF5 file, not a .npy file; use kiln::load_hdf5");
  if (start.starts_with("\x1f\x8b")) fail("it is compressed with gzip, not a .npy file; unpack it first");
  fail("it is not a .npy file: it lacks NumPy's magic string, and starts with ", Quoted{start.substr(0, 8)});
}

/// Where the dictionary starts. Version 1 has a length of two bytes, and the later ones of four.
std::size_t dictionary_offset(std::string_view start) {
  return length_offset + (start[magic.size()] == 1 ? 2 : 4);
}

/// Reads the few kinds of Python literal that a header holds.
class Literals {
 public:
  explicit Literals(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    skip_space();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(Quoted{token});
  }

  void expect_end() {
    skip_space();
    if (!rest_.empty()) refuse("its end");
  }

  std::string_view string() {
    accept("u");  // Python 2 marked Unicode so
    skip_space();
    const bool opens = rest_.starts_with('\'') || rest_.starts_with('"');
    const std::size_t end = opens ? rest_.find(rest_[0], 1) : std::string_view::npos;
    if (end == std::string_view::npos) refuse("a string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool truth() {
    if (accept("True")) return true;
    if (!accept("False")) refuse("True or False");
    return false;
  }

  std::vector<Index> extents() {
    std::vector<Index> all;
    expect("(");
    for_each_item(")", [&] { all.push_back(extent()); });
    return all;
  }

  /// Items between commas, of which the last is optional, up to a closing bracket.
  template <class Read>
  void for_each_item(std::string_view closing, const Read& read) {
    while (!accept(closing)) {
      read();
      if (!accept(",")) return expect(closing);
    }
  }

 private:
  Index extent() {
    skip_space();
    Index value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{} || value < 0) refuse("an extent of the shape, from 0 to 2^63 - 1,");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");  // and long integers so
    return value;
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  [[noreturn]] void refuse(const auto& expected) const {
    fail("its header is damaged: ", expected, " was expected at ", Quoted{rest_.substr(0, 24)});
  }

  std::string_view rest_;
};

const char* describe_other_code(std::string_view code) {
  if (code.starts_with('O')) return "Python objects (an object array)";
  if (code.starts_with('U') || code.starts_with('S')) return "strings";
  if (code.starts_with('M') || code.starts_with('m')) return "dates or durations";
  return code.starts_with('V') ? "raw bytes" : "an unknown type";
}

/// A byte order, a letter for the kind, and the size: "<f4".
void read_type(Literals& literals, NpyHeader& header) {
  if (literals.accept("["))
    fail("it holds records with fields (a structured array); save each field by itself");
  const std::string_view whole = literals.string();
  std::string_view code = whole;
  header.is_swapped = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const Code* known = std::ranges::find(codes, code.empty() ? ' ' : code[0], &Code::letter);
  header.type = {};
  if (known != std::end(codes)) header.type = {known->kind, parse_number(code.substr(1)).value_or(0)};
  if (is_number(header.type)) return;
  fail("it holds ", describe_other_code(code), ", ", Quoted{whole.substr(0, 24)},
       ", but Kiln reads only booleans and numbers");
}

void read_dictionary(Literals literals, NpyHeader& header) {
  bool has_type = false, has_order = false, has_shape = false;
  literals.expect("{");
  literals.for_each_item("}", [&] {
    const std::string_view key = literals.string();
    literals.expect(":");
    if (key == "descr") {
      read_type(literals, header);
      has_type = true;
    } else if (key == "fortran_order") {
      header.is_fortran_order = literals.truth();
      has_order = true;
    } else if (key == "shape") {
      header.shape = literals.extents();
      has_shape = true;
    } else {
      fail("its header is damaged: it has the unknown key ", Quoted{key.substr(0, 24)});
    }
  });
  literals.expect_end();
  if (has_type && has_order && has_shape) return;
  fail("its header is damaged: it lacks '",
       !has_type    ? "descr"
       : !has_order ? "fortran_order"
                    : "shape",
       "'");
}

/// Nothing if the count overflows.
std::optional<std::uint64_t> claimed_bytes(const NpyHeader& header) {
  if (std::ranges::count(header.shape, 0) > 0) return 0;
  std::uint64_t bytes = header.type.bytes;
  for (const Index extent : header.shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) return std::nullopt;
  }
  return bytes;
}

}  // namespace

std::size_t npy_header_bytes(std::string_view start, std::uint64_t file_bytes) {
  if (start.empty() || !magic.starts_with(start.substr(0, magic.size()))) refuse_other_file(start);
  const auto byte = [&](std::size_t place) -> std::size_t {
    if (place >= start.size()) fail("it is cut short within its header, after ", Bytes{start.size()});
    return static_cast<unsigned char>(start[place]);
  };
  const std::size_t major = byte(magic.size()), minor = byte(magic.size() + 1);
  if (major < 1 || major > 3 || minor != 0) {
    fail("it is in version ", major, ".", minor, " of the .npy format, but Kiln knows 1.0, 2.0 and 3.0");
  }
  std::size_t length = 0;
  for (std::size_t place = dictionary_offset(start); place-- > length_offset;)
    length = length << 8 | byte(place);
  const std::size_t bytes = dictionary_offset(start) + length;
  if (bytes > file_bytes)
    fail("it is cut short: its header claims ", Bytes{bytes}, ", but the file has ", Bytes{file_bytes});
  if (bytes > most_header_bytes)
    fail("its header has ", Bytes{bytes}, ", and the limit is ", Bytes{most_header_bytes});
  return bytes;
}

NpyHeader parse_npy_header(std::string_view start, std::uint64_t file_bytes) {
  NpyHeader header;
  header.bytes = npy_header_bytes(start, file_bytes);
  read_dictionary(Literals(start.substr(0, header.bytes).substr(dictionary_offset(start))), header);
  // A file may go on: NumPy can save several arrays one after another, and loads the first.
  const std::optional<std::uint64_t> claimed = claimed_bytes(header);
  if (claimed && *claimed <= file_bytes - header.bytes) return header;
  fail("it is cut short: its header claims ", detail::describe(header.shape), " elements of ",
       name_of(header.type), ", which take ", claimed ? concat(Bytes{*claimed}) : "more than 2^64 bytes",
       ", but it holds ", Bytes{file_bytes - header.bytes});
}

std::string make_npy_header(StoredType type, std::span<const Index> shape) {
  std::string extents;
  for (const Index extent : shape) extents += concat(extents.empty() ? "" : ", ", extent);
  const std::string letter(1, std::ranges::find(codes, type.kind, &Code::kind)->letter);
  std::string text =
      concat("{'descr': '", type.bytes == 1 ? "|" : "<", letter, type.bytes,
             "', 'fortran_order': False, 'shape': (", extents, shape.size() == 1 ? "," : "", "), }");
  // The elements start at a multiple of 64 bytes. With at most 8 axes, version 1.0 always has room.
  constexpr std::size_t preamble = length_offset + 2;
  text.resize(round_up(preamble + text.size() + 1, 64) - preamble, ' ');
  text.back() = '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(text.size()),
                                     static_cast<char>(text.size() >> 8)};
  return concat(magic, std::string_view(version_and_length, sizeof version_and_length), text);
}

}  // namespace kiln::io
