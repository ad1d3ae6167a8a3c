// Saves a picture: as PNG where stb (Debian's libstb-dev) is installed, and as PPM elsewhere.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#if __has_include(<stb/stb_image_write.h>)
#define STB_IMAGE_WRITE_STATIC
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>
#endif

namespace picture {

using Color = std::array<std::uint8_t, 3>;

/// Dark blue at 0, through teal, to yellow at 1. `light`, from 0 to 1, mixes in white.
inline Color color(float value, float light = 0) {
  constexpr float stops[4][3] = {{16, 18, 66}, {36, 100, 150}, {56, 184, 130}, {253, 231, 60}};
  const float at = value > 0 ? 3 * std::min(value, 1.F) : 0;
  const int stop = std::min(static_cast<int>(at), 2);
  Color mixed;
  for (int c = 0; c < 3; ++c) {
    const float shade = stops[stop][c] + (at - stop) * (stops[stop + 1][c] - stops[stop][c]);
    mixed[c] = static_cast<std::uint8_t>(shade + light * (255 - shade));
  }
  return mixed;
}

/// `pixels` holds the rows from the top. Returns the file's name, which is `stem` and an extension.
inline std::string save(const std::string& stem, int width, const std::vector<Color>& pixels) {
  const int height = static_cast<int>(pixels.size()) / width;
#ifdef STB_IMAGE_WRITE_STATIC
  const std::string name = stem + ".png";
  const bool written = stbi_write_png(name.c_str(), width, height, 3, pixels.data(), 0) != 0;
#else
  const std::string name = stem + ".ppm";
  std::ofstream file(name, std::ios::binary);
  file << "P6\n" << width << ' ' << height << "\n255\n";
  file.write(reinterpret_cast<const char*>(pixels.data()), static_cast<std::streamsize>(3 * pixels.size()));
  const bool written = file.flush().good();
#endif
  if (!written) throw std::runtime_error("cannot write " + name);
  return name;
}

/// Saves a square of `side` pixels. `color_at(y, x)` takes coordinates from 0 to 1, with y pointing up.
std::string paint(const std::string& stem, int side, auto color_at) {
  std::vector<Color> pixels;
  for (int row = side - 1; row >= 0; --row) {
    for (int column = 0; column < side; ++column)
      pixels.push_back(color_at((row + 0.5F) / side, (column + 0.5F) / side));
  }
  return save(stem, side, pixels);
}

/// Interpolates a square field of `cells` by `cells` values, at coordinates from 0 to 1.
inline float sample(const std::vector<float>& field, std::int64_t cells, float y, float x) {
  const auto between = [&](float at, auto value) {
    const float place = at * (cells - 1);
    const auto low = static_cast<std::int64_t>(place);
    return std::lerp(value(low), value(std::min(low + 1, cells - 1)), place - low);
  };
  return between(
      y, [&](auto row) { return between(x, [&](auto column) { return field[row * cells + column]; }); });
}

}  // namespace picture
