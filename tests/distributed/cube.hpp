// A mesh in three dimensions, with values for each method.
#pragma once

#include "support/problems.hpp"

namespace frond::test {

enum class Shape { definite, hermitian, symmetric, general };

// A cube of points with two unknowns each. Unless it is definite, its diagonal is weak or zero.
inline Entries cube(int side, Shape shape, std::uint64_t seed = 1) {
  Random random(seed);
  Entries a{2 * side * side * side};
  const auto number = [&] { return Complex(random.between(-1, 1), random.between(-1, 1)); };
  for (int p = 0; p < a.n / 2; ++p) {
    for (const int step : {0, 1, side, side * side}) {
      if (step > 0 && p / step % side == side - 1) continue;
      for (int k = 0; k < 4; ++k) {
        const int i = 2 * p + k / 2;
        const int j = 2 * (p + step) + k % 2;
        if (i >= j) continue;
        const Complex value = a(i, j) = number();
        a(j, i) = shape == Shape::general     ? number()
                  : shape == Shape::symmetric ? value
                                              : std::conj(value);
      }
    }
  }
  for (int i = 0; i < a.n; ++i) a(i, i) = shape == Shape::definite ? 20 : i % 3 * 1e-3;
  return a;
}

// With no matching, so that weak pivots are delayed.
inline const Options unaided =
    Options().matching(Matching::none).ordering(Ordering::nd).fronts(Use::always);

}  // namespace frond::test
