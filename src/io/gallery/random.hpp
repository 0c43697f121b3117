// Random numbers addressed by position, so that any thread can draw any of them: the SplitMix64
// sequence (Steele, Lea and Flood, 2014). Only exactly rounded operations are used, never the
// mathematical library, so that every machine gives the same bits.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace frond::detail::io {

class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : start_(mix(seed)) {}

  // Uniform on [low, high).
  [[nodiscard]] double uniform(std::uint64_t k, double low = 0, double high = 1) const {
    const std::uint64_t bits = mix(start_ + k * 0x9e3779b97f4a7c15);
    return low + (high - low) * (static_cast<double>(bits >> 11) * 0x1p-53);
  }

  // Ten to a power that is uniform on [low, high).
  [[nodiscard]] double log_uniform(std::uint64_t k, double low, double high) const {
    const double power_of_two = uniform(k, low, high) * (std::numbers::ln10 / std::numbers::ln2);
    const double whole = std::floor(power_of_two);
    const double x = (power_of_two - whole) * std::numbers::ln2;
    double series = 1;  // exp(x), to eight digits
    for (int term = 9; term > 0; --term) series = 1 + series * (x / term);
    return std::ldexp(series, static_cast<int>(whole));
  }

  // Close to the standard normal: the centred sum of twelve uniform numbers.
  [[nodiscard]] double normal(std::uint64_t k) const {
    double sum = -6;
    for (int term = 0; term < 12; ++term) sum += uniform(12 * k + term);
    return sum;
  }

 private:
  static constexpr std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t start_;
};

}  // namespace frond::detail::io
