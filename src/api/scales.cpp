// Equilibration in the infinity norm (Ruiz, 2001), from the scales of a weighted matching where
// there are any (Duff and Koster, 2001).
#include "api/scales.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace frond::detail {
namespace {

// A sweep halves the exponents. After one that met none above this, every row's largest entry is
// within a few factors of two of 1, which is all that pivoting needs.
constexpr int settled_exponent = 4;
// Enough halvings for the whole range of double precision.
constexpr int max_sweeps = 12;
// Under scales that leave a row's largest entry further than this from 1, the values have too
// little in common with those that were matched.
constexpr int unsuited_exponent = 20;

}  // namespace

template <class T>
Scales<T>::Scales(const Site<T>& site, Index n)
    : site_(site), n_(n), current_(site.executor(), 2 * n_) {}

template <class T>
void Scales<T>::fill(Buffer<Real<T>>& scales, Real<T> value) const {
  const Array<Real<T>> host(2 * n_, value);
  site_.executor()->copy(scales.data(), host.data(), host.size());
}

template <class T>
void Scales<T>::start_from(const MatchingScales& scales) {
  site_.reserve(start_, 2 * n_);
  matched_start_ = !scales.rows.empty();
  if (!matched_start_) return fill(start_, 1);
  constexpr double least = std::numeric_limits<Real<T>>::min();
  const auto narrow = [](double scale) { return Real<T>(std::clamp(scale, +least, 1 / least)); };
  Array<Real<T>> host(2 * n_);
  std::transform(scales.rows.begin(), scales.rows.end(), host.begin(), narrow);
  std::transform(scales.columns.begin(), scales.columns.end(), host.begin() + n_, narrow);
  site_.executor()->copy(start_.data(), host.data(), host.size());
}

template <class T>
int Scales<T>::sweep(const ResidentMatrix<T>& a, const Real<T>* from, Real<T>* to) const {
  const Backend<T>& backend = site_.backend();
  if (symmetric_) return backend.rescale_rows(a.csr(), from, from, to);
  const int of_rows = backend.rescale_rows(a.csr(), from, from + n_, to);
  return std::max(of_rows,
                  backend.rescale_rows(a.csr(Operation::transpose), from + n_, from, to + n_));
}

template <class T>
void Scales<T>::equilibrate(const ResidentMatrix<T>& a, bool symmetric) {
  symmetric_ = symmetric;
  int exponent = sweep(a, start_.data(), current_.data());
  if (matched_start_ && exponent > unsuited_exponent) fill(current_, 1);
  for (int count = 1; exponent > settled_exponent && count < max_sweeps; ++count) {
    site_.reserve(next_, 2 * n_);
    exponent = sweep(a, current_.data(), next_.data());
    site_.executor()->copy(current_.data(), next_.data(), symmetric ? n_ : 2 * n_);
  }
}

template <class T>
void Scales<T>::normalize_diagonal(const ResidentMatrix<T>& a) {
  symmetric_ = true;
  site_.backend().diagonal_scale(a.csr(), current_.data());
}

template <class T>
void Scales<T>::normalize_uniformly(const ResidentMatrix<T>& a) {
  symmetric_ = true;
  const Array<double> magnitudes = a.magnitudes();
  const double largest =
      magnitudes.empty() ? 0 : *std::max_element(magnitudes.begin(), magnitudes.end());
  fill(current_, largest > 0 ? std::ldexp(Real<T>(1), -std::ilogb(largest) / 2) : 1);
}

#define FROND_INSTANTIATE(T) template class Scales<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
