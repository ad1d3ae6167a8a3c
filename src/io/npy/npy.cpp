// Loads and saves .npy files.
#include "kiln/io/npy.hpp"

#include <fcntl.h>

#include <algorithm>
#include <exception>
#include <vector>

#include "io/draft.hpp"
#include "io/npy/header.hpp"
#include "io/pieces.hpp"
#include "runtime/backends/cpu/pool.hpp"
#include "runtime/process/float_environment.hpp"
#include "runtime/process/gate.hpp"

namespace kiln {
namespace {

using namespace io;

/// Reads the elements of a file from the first to the last, as numbers of this machine.
class NpyReader {
 public:
  explicit NpyReader(const Path& path) : file_(File::open_to_read(path)) {
    const std::uint64_t size = file_.size();
    const std::size_t header_bytes =
        npy_header_bytes(start(std::min<std::uint64_t>(size, npy_preamble_bytes)), size);
    header_ = parse_npy_header(start(header_bytes), size);
  }

  const NpyHeader& header() const { return header_; }

  /// The host's threads share the work: one alone copies from the system's cache far slower than memory
  /// allows.
  void read_next(std::size_t count, StoredType type, std::byte* results) {
    // Small enough to be still in a core's cache when it is swapped or converted.
    const std::size_t block = (std::size_t{256} << 10) / header_.type.bytes;
    std::vector<std::exception_ptr> errors((count + block - 1) / block);
    const runtime::Inside inside;
    const runtime::DefaultFloatEnvironment floats;
    runtime::cpu::share_out(errors.size(), [&](std::size_t first, std::size_t last) {
      try {
        std::vector<std::byte> unconverted;
        for (std::size_t at = first * block; at < std::min(last * block, count); at += block) {
          read_block(next_ + at, std::min(block, count - at), type, results + at * type.bytes, unconverted);
        }
      } catch (...) {
        errors[first] = std::current_exception();
      }
    });
    for (const std::exception_ptr& error : errors) {
      if (error) std::rethrow_exception(error);
    }
    next_ += count;
  }

 private:
  std::string start(std::size_t bytes) const {
    std::string text(bytes, '\0');
    file_.read(0, text.data(), bytes);
    return text;
  }

  void read_block(std::size_t first, std::size_t count, StoredType type, std::byte* results,
                  std::vector<std::byte>& unconverted) const {
    const StoredType stored = header_.type;
    if (stored != type) unconverted.resize(count * stored.bytes);
    std::byte* const numbers = stored == type ? results : unconverted.data();
    file_.read(header_.bytes + first * stored.bytes, numbers, count * stored.bytes);
    if (header_.is_swapped) swap_bytes(stored, numbers, count);
    if (stored.kind == StoredType::Kind::boolean) normalize_booleans(numbers, count);
    if (stored != type) convert(stored, numbers, type, results, count);
  }

  File file_;
  NpyHeader header_;
  std::size_t next_ = 0;
};

std::size_t count_in(const CellBox& piece) { return static_cast<std::size_t>(io::extents_of(piece).count()); }

void write_to(const File& file, const Transfer& transfer, const Operand& array, StoredType type) {
  const std::string header = make_npy_header(type, array.shape);
  file.append(header.data(), header.size());
  save_in_pieces(transfer, array, [&](const CellBox& piece, const std::byte* elements) {
    file.append(elements, count_in(piece) * type.bytes);
  });
}

}  // namespace

ArrayInfo npy_info(const Path& path) {
  ArrayInfo info;
  on_file("npy_info", path, [&] {
    const NpyReader reader(path);
    info = {name_of(reader.header().type), reader.header().shape};
  });
  return info;
}

detail::Buffer detail::read_npy(const Path& path, const LoadRequest& request) {
  Buffer buffer;
  on_file(request.transfer.operation, path, [&] {
    NpyReader reader(path);
    const NpyHeader& header = reader.header();
    const io::Source source{header.type, header.shape,
                            header.is_fortran_order ? io::Order::fortran : io::Order::c};
    buffer = load_in_pieces(request, source, [&](const CellBox& piece, std::byte* elements) {
      reader.read_next(count_in(piece), request.type, elements);
    });
  });
  return buffer;
}

void detail::write_npy(const Path& path, const Transfer& transfer, const Operand& array, StoredType type) {
  on_file(transfer.operation, path, [&] {
    if (is_stream(path)) {
      const File stream(open(path.c_str(), O_WRONLY | O_CLOEXEC));
      if (!stream) fail_with_errno("it cannot be written");
      return write_to(stream, transfer, array, type);
    }
    Draft draft(path);
    write_to(draft.file(), transfer, array, type);
    draft.commit();
  });
}

}  // namespace kiln
