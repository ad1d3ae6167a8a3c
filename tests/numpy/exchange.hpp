// Kiln's side of the comparison with NumPy: it reads each trial's inputs, and writes its results.
//
// Everything on the pipes is 64-bit integers and raw elements. An array is its extents and its elements. An
// input starts with its layout, and a result with its kind, its element size and its rank.
#pragma once

#include <complex>
#include <cstdio>
#include <cstdlib>
#include <kiln/kiln.hpp>
#include <string_view>
#include <tuple>
#include <vector>

namespace exchange {

using kiln::Index;

inline void read_bytes(void* to, std::size_t bytes) {
  if (bytes > 0 && std::fread(to, bytes, 1, stdin) != 1) std::abort();
}
inline void write_bytes(const void* from, std::size_t bytes) {
  if (bytes > 0 && std::fwrite(from, bytes, 1, stdout) != 1) std::abort();
}

template <class T>
T read() {
  T value;
  read_bytes(&value, sizeof value);
  return value;
}

/// The elements arrive as NumPy holds them: in a flat array, with an offset and strides.
template <class T, int Rank>
kiln::Array<T, Rank> read_array() {
  const auto offset = read<Index>();
  kiln::Shape<Rank> shape, strides;
  for (Index& extent : shape) extent = read<Index>();
  for (Index& stride : strides) stride = read<Index>();
  std::vector<unsigned char> bytes(static_cast<std::size_t>(read<Index>()) * sizeof(T));
  read_bytes(bytes.data(), bytes.size());
  const auto flat = kiln::to_device(bytes).reinterpret<T>();
  return {flat.buffer(), {static_cast<T*>(flat.buffer().data()) + offset, shape, strides}};
}

inline void write_header(Index kind, Index element_bytes, std::span<const Index> shape) {
  const Index header[] = {kind, element_bytes, static_cast<Index>(shape.size())};
  write_bytes(header, sizeof header);
  write_bytes(shape.data(), shape.size_bytes());
}

template <class T>
constexpr char kind = std::is_same_v<T, bool>     ? 'b'
                      : kiln::detail::Complex<T>  ? 'c'
                      : kiln::detail::Floating<T> ? 'f'
                      : std::is_signed_v<T>       ? 'i'
                                                  : 'u';

template <class R>
void write(const R& result) {
  if constexpr (kiln::ArrayLike<R>) {
    using T = typename R::value_type;
    const kiln::Array<T, R::rank> array = result;
    const auto host = kiln::to_host(array);
    write_header(kind<T>, sizeof(T), array.shape());
    for (const T value : host) write_bytes(&value, sizeof value);
  } else if constexpr (kiln::detail::Number<R>) {
    write_header(kind<R>, sizeof(R), {});
    write_bytes(&result, sizeof result);
  } else if constexpr (requires { result.begin(); }) {
    for (const auto& part : result) exchange::write(part);
  } else {
    std::apply([](const auto&... parts) { (exchange::write(parts), ...); }, result);
  }
}

auto two(const auto& result) {
  const auto& [first, second] = result;
  return std::tuple{first, second};
}
auto four(const auto& result) {
  const auto& [first, second, third, fourth] = result;
  return std::tuple{first, second, third, fourth};
}

/// Runs the trials on the input, each of which starts with the number of its case. The results of each end
/// with a '.', or with an '!' and the text of an error.
inline int run(std::span<void (*const)()> cases) {
  for (Index number = 0; std::fread(&number, sizeof number, 1, stdin) == 1; std::fflush(stdout)) {
    try {
      cases[static_cast<std::size_t>(number)]();
      kiln::synchronize();
      write_header('.', 0, {});
    } catch (const kiln::Error& error) {
      const std::string_view text = error.what();
      write_header('!', static_cast<Index>(text.size()), {});
      write_bytes(text.data(), text.size());
    }
  }
  return 0;
}

}  // namespace exchange
