// The maps and passes that find the sizes of a matrix's rows, and weigh vectors by them.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "iterative/cg.hpp"
#include "numeric/backend.hpp"

namespace frond::detail::iterative {

// The larger of `size` and the two parts of `entry`. A NaN is passed over.
template <class R, class S>
constexpr R raised(R size, S entry) {
  if constexpr (std::floating_point<S>) {
    return std::max(size, modulus(entry));
  } else {
    return std::max(size, std::max(modulus(real_part(entry)), modulus(imaginary_part(entry))));
  }
}

// The size of a row is its largest entry.
template <class T>
struct SizeRows {
  Csr<Number<T>> a;
  Real<T>* sizes;

  constexpr void at(Offset i) const {
    Real<T> size = 0;
    for (Index k = a.offsets[i]; k < a.offsets[i + 1]; ++k) size = raised(size, a.values[k]);
    sizes[i] = size;
  }
};

// Raises each size to that of its entry of y.
template <class T>
struct RaiseSizes {
  const Number<T>* y;
  Real<T>* sizes;

  constexpr void at(Offset i) const { sizes[i] = raised(sizes[i], y[i]); }
};

// The least and the largest of some sizes. Only positive, finite ones count.
struct SizeRange {
  double low = std::numeric_limits<double>::max();
  double high = 0;
};

// The range of each group of rows.
template <class T>
struct FindRanges {
  static constexpr Offset group_rows = 256;
  const Real<T>* sizes;
  Offset n;
  SizeRange* ranges;

  constexpr void at(Offset group) const {
    SizeRange range;
    for (Offset i = group * group_rows; i < std::min(n, (group + 1) * group_rows); ++i) {
      const double size = sizes[i];
      if (size == 0 || !is_finite(size)) continue;
      range = {std::min(range.low, size), std::max(range.high, size)};
    }
    ranges[group] = range;
  }
};

// A diagonal matrix W. Row i has the weight `scale` over its size, kept within [least, most].
template <class T>
struct RowWeights {
  static constexpr double unbounded = 0x1p1000;
  const Real<T>* sizes;
  double lightest;  // the size that an empty row is given
  double scale;
  double least = 0;
  double most = unbounded;

  constexpr double operator[](Offset i) const {
    const double size = sizes[i];
    return std::min(std::max(scale / std::max(size, lightest), least), most);
  }
};

// y = W x, or W^-1 x; with `root`, the square root of W takes its place. y may be x.
template <class T>
struct Weigh {
  RowWeights<T> weights;
  const Number<T>* x;
  Number<T>* y;
  bool inverse = false;
  bool root = false;

  constexpr void at(Offset i) const {
    const double weight = root ? std::sqrt(weights[i]) : weights[i];
    y[i] = Number<T>(inverse ? widen(x[i]) / weight : widen(x[i]) * weight);
  }
};

// The length of W r becomes `size`.
template <class T>
struct WeightedLength : Length<T> {
  RowWeights<T> weights;
  const Number<T>* r;

  constexpr void at(Offset i, Sum<T>* sums) const { this->add(widen(r[i]) * weights[i], sums); }
};

// A step of CG that reports the length of W r.
template <class T>
struct WeightedCgStep : CgStep<T> {
  RowWeights<T> weights;

  constexpr void at(Offset i, Sum<T>* sums) const {
    sums[0] += square(widen(this->update(i)) * weights[i]);
  }
};

}  // namespace frond::detail::iterative
