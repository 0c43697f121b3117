// Solutions and condition numbers in 640-bit arithmetic, for small dense references.
#pragma once

#include <optional>
#include <vector>

#include "support/problems.hpp"

namespace frond::test {

struct ExactSolution {
  std::vector<Complex> x;
  // Skeel's: |A^-1| (|A| |x| + |b|) over |x|, both in the maximum norm.
  double condition = 0;
};

// Nothing if the matrix is singular.
std::optional<ExactSolution> solve_exactly(const Entries& a, const std::vector<Complex>& b);

// max |x_i - right_i| / max |right_i|, over the length of `right`.
template <class T>
double relative_error(const T* x, const std::vector<Complex>& right) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < right.size(); ++i) {
    if (!(std::abs(Complex(x[i]) - right[i]) <= error)) error = std::abs(Complex(x[i]) - right[i]);
    size = std::max(size, std::abs(right[i]));
  }
  return error == 0 ? 0 : error / size;
}

}  // namespace frond::test
