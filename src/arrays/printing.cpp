// Lays the elements of an array out in nested brackets.
#include "kiln/arrays/printing.hpp"

#include <algorithm>
#include <ostream>
#include <sstream>
#include <string>
#include <vector>

#include "algorithms/layout.hpp"

namespace kiln::detail {
namespace {

constexpr Index most_shown_in_full = 1000;
constexpr Index shown_at_each_end = 3;

class Printer {
 public:
  Printer(std::ostream& stream, const Transfer& transfer, const Operand& array, ShowFunction show)
      : stream_(stream), transfer_(transfer), array_(array), show_(show) {}

  void print() {
    if (count_of(array_) == 0) {
      stream_ << "[]";
      return;
    }
    std::vector<Index> shape(array_.shape.begin(), array_.shape.end());
    fetch(shape, static_cast<std::byte*>(array_.data), 0);
    for (const std::string& text : texts_) width_ = std::max(width_, text.size());
    write(0);
  }

 private:
  bool is_abridged(std::size_t axis) const {
    return count_of(array_) > most_shown_in_full && array_.shape[axis] > 2 * shown_at_each_end;
  }

  /// The indices that appear along an axis.
  std::vector<Index> shown(std::size_t axis) const {
    std::vector<Index> indices;
    for (Index i = 0; i < array_.shape[axis]; ++i) {
      if (i == shown_at_each_end && is_abridged(axis)) i = array_.shape[axis] - shown_at_each_end;
      indices.push_back(i);
    }
    return indices;
  }

  /// Turns the shown elements into text, with one transfer for each block that has none left out.
  void fetch(std::vector<Index>& shape, std::byte* data, std::size_t axis) {
    bool whole = true;
    for (std::size_t later = axis; later < shape.size(); ++later) whole &= !is_abridged(later);
    if (whole) return fetch_block(shape, data);
    shape[axis] = 1;
    for (const Index i : shown(axis)) {
      fetch(shape, data + i * array_.strides[axis] * static_cast<Index>(array_.element_bytes), axis + 1);
    }
    shape[axis] = array_.shape[axis];
  }

  void fetch_block(std::span<const Index> shape, std::byte* data) {
    Operand block = array_;
    block.shape = shape;
    block.data = data;
    std::vector<std::byte> bytes(bytes_of(block));
    download(transfer_, bytes.data(), static_cast<std::size_t>(count_of(block)), block);
    for (std::size_t at = 0; at < bytes.size(); at += block.element_bytes) {
      std::ostringstream text;
      text.copyfmt(stream_);
      show_(text, &bytes[at]);
      texts_.push_back(std::move(text).str());
    }
  }

  void write(std::size_t axis) {
    stream_.width(0);
    const std::size_t rank = array_.shape.size();
    if (axis == rank) {
      const std::string& text = texts_[written_++];
      stream_ << std::string(rank > 1 ? width_ - text.size() : 0, ' ') << text;
      return;
    }
    const std::string separator =
        axis + 1 == rank ? ", " : "," + std::string(rank - axis - 1, '\n') + std::string(axis + 1, ' ');
    Index previous = -1;
    for (const Index i : shown(axis)) {
      stream_ << (i == 0 ? "[" : separator);
      if (std::exchange(previous, i) != i - 1) stream_ << "..." << separator;
      write(axis + 1);
    }
    stream_ << ']';
  }

  std::ostream& stream_;
  const Transfer& transfer_;
  const Operand& array_;
  ShowFunction show_;
  std::vector<std::string> texts_;
  std::size_t width_ = 0;
  std::size_t written_ = 0;
};

}  // namespace

void show_array(std::ostream& stream, const Transfer& transfer, const Operand& array, ShowFunction show) {
  Printer(stream, transfer, array, show).print();
}

}  // namespace kiln::detail
