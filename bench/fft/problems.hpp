// The transforms that are timed.
#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench::fft {

using Index = std::int64_t;

/// A dense array of `outer` by `lengths` by `inner` elements, which is transformed along its middle axes.
struct Problem {
  /// fft, ifft, rfft, irfft, or poisson: an rfft, a product with real factors, and an irfft.
  std::string kind;
  bool is_double = false;
  Index outer = 1, inner = 1;
  std::vector<Index> lengths;

  /// From a name such as "rfft:f32:8*256x256*1". An outer extent of 0 stands for one that makes some `bytes`.
  Problem(const std::string& name, Index bytes) {
    std::istringstream text(name);
    std::string type;
    std::getline(text, kind, ':');
    std::getline(text, type, ':');
    is_double = type == "f64";
    char mark = 0;
    text >> outer >> mark;
    for (mark = 'x'; mark == 'x' && text;) text >> lengths.emplace_back() >> mark;
    if (!(text >> inner) || lengths.size() > 3 || size() < 1)
      throw std::runtime_error("\"" + name + "\" is not a problem such as rfft:f32:8*256x256*1");
    if (outer == 0) outer = std::max<Index>(bytes / (is_double ? 16 : 8) / size() / inner, 1);
  }

  std::string name() const {
    std::string text = kind + (is_double ? ":f64:" : ":f32:") + std::to_string(outer);
    for (const Index& length : lengths)
      text += (&length == lengths.data() ? "*" : "x") + std::to_string(length);
    return text + "*" + std::to_string(inner);
  }

  Index size() const { return std::reduce(lengths.begin(), lengths.end(), Index{1}, std::multiplies()); }
  bool is_real() const { return kind != "fft" && kind != "ifft"; }
};

struct Family {
  const char* name;
  /// With spaces between.
  const char* problems;
};

inline constexpr Family families[] = {
    {"powers",
     "fft:f32:0*16*1 fft:f32:0*64*1 fft:f32:0*256*1 fft:f32:0*512*1 fft:f32:0*1024*1 fft:f32:0*4096*1 "
     "fft:f32:0*8192*1 fft:f32:0*16384*1 fft:f32:0*65536*1 fft:f32:0*1048576*1 fft:f32:1*16777216*1 "
     "fft:f32:0*128x128*1 fft:f32:0*1024x1024*1 fft:f32:1*2048x2048*1 fft:f32:1*4096x4096*1 "
     "fft:f32:0*64x64x64*1 "
     "fft:f32:1*256x256x256*1 fft:f32:1*512*16384 fft:f64:0*128*1 fft:f64:0*2048*1 fft:f64:0*262144*1 "
     "fft:f64:1*2048x2048*1 ifft:f64:1*256x256x256*1"},
    {"smooth",
     "fft:f32:0*60*1 fft:f32:0*100*1 fft:f32:0*243*1 fft:f32:0*1000*1 fft:f32:0*1536*1 fft:f32:0*2401*1 "
     "fft:f32:0*3125*1 fft:f32:0*10000*1 fft:f32:0*44100*1 fft:f32:0*1000000*1 fft:f32:0*1080x1920*1 "
     "fft:f32:1*3000x3000*1 fft:f32:1*240x240x240*1 fft:f32:0*100x100x100*1 fft:f64:0*360*1 fft:f64:0*6000*1 "
     "fft:f64:0*1000x1000*1 fft:f64:1*192x192x192*1"},
    {"real",
     "rfft:f32:0*256*1 rfft:f32:0*4096*1 rfft:f32:0*1000*1 rfft:f32:0*1048576*1 rfft:f32:1*4096x4096*1 "
     "rfft:f32:1*256x256x256*1 irfft:f32:0*1024*1 irfft:f32:0*1048576*1 irfft:f32:1*4096x4096*1 "
     "rfft:f64:0*2048*1 rfft:f64:1*200x200x200*1 irfft:f64:1*256x256x256*1"},
    {"primes",
     "fft:f32:0*17*1 fft:f32:0*61*1 fft:f32:0*127*1 fft:f32:0*257*1 fft:f32:0*1009*1 fft:f32:0*4099*1 "
     "fft:f32:0*10007*1 fft:f32:0*1000003*1 fft:f32:0*251x251*1 fft:f64:0*1021*1 fft:f64:0*65537*1"},
    {"small",
     "fft:f32:1*1024*1 fft:f32:1*16384*1 fft:f32:1*1048576*1 fft:f32:1*256x256*1 rfft:f32:1*1024x1024*1 "
     "fft:f64:1*64x64x64*1"},
    {"poisson", "poisson:f32:1*256x256x256*1 poisson:f64:1*256x256x256*1"}};

}  // namespace bench::fft
