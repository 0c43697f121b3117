// Maps are passes with no scalars and no sums: `at(i)` for each i, on any stream.
#pragma once

#include <cstdint>

#include "iterative/number.hpp"
#include "numeric/backend.hpp"

namespace frond::detail::iterative {

inline constexpr Index max_block_size = 32;

// y = x, where a null x is zero.
template <class T>
struct Copy {
  const Number<T>* x;
  Number<T>* y;

  constexpr void at(Offset i) const { y[i] = x != nullptr ? x[i] : Number<T>(0); }
};

// y += x.
template <class T>
struct Add {
  const Number<T>* x;
  Number<T>* y;

  constexpr void at(Offset i) const { y[i] += x[i]; }
};

// y = b - y.
template <class T>
struct Subtract {
  const Number<T>* b;
  Number<T>* y;

  constexpr void at(Offset i) const { y[i] = b[i] - y[i]; }
};

// Fixed pseudo-random entries in [-1, 1), by SplitMix64 (Steele, Lea and Flood, 2014), times those
// of `scale` unless it is null.
template <class T>
struct Noise {
  std::uint64_t seed;
  Number<T>* x;
  const Number<T>* scale = nullptr;

  constexpr void at(Offset i) const {
    std::uint64_t bits = ((seed << 32) + i + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    const auto entry = static_cast<Real<T>>(static_cast<std::int32_t>(bits >> 32) * 0x1p-31);
    x[i] = scale != nullptr ? scale[i] * entry : Number<T>(entry);
  }
};

// The inverses of a matrix's diagonal blocks. Each block's column k lies in the k-th of `size`
// vectors, so that neighbouring rows read neighbouring entries.
template <class T>
struct BlockInverses {
  Number<T>* data;
  Index n;
  Index size;

  constexpr Number<T>& operator()(Offset row, Index k) const { return data[row + Offset{k} * n]; }

  // Row i of the product with the vector whose entries are `entry(j)`.
  template <class Entry>
  constexpr Number<T> times(Offset i, const Entry& entry) const {
    if (size == 1) return data[i] * entry(i);
    const Index first = static_cast<Index>(i) / size * size;
    Number<T> sum(0);
    for (Index k = 0; k < size; ++k) sum += (*this)(i, k) * entry(first + k);
    return sum;
  }
};

// x = D^-1 b. Only with blocks of one row may x be b.
template <class T>
struct ApplyBlocks {
  BlockInverses<T> inverses;
  const Number<T>* b;
  Number<T>* x;

  constexpr void at(Offset i) const {
    x[i] = inverses.times(i, [&](Offset j) { return b[j]; });
  }
};

// One step of Chebyshev's recurrence: d = keep d + weight z, and x += d.
template <class T>
struct ChebyshevStep {
  Real<T> keep;  // if zero, d is not read
  Real<T> weight;
  Number<T>* d;
  Number<T>* x;
  const Number<T>* z = nullptr;

  constexpr void at(Offset i) const { x[i] += turn(i, z[i]); }
  constexpr Number<T> turn(Offset i, Number<T> z_i) const {
    return d[i] = keep != 0 ? d[i] * keep + z_i * weight : z_i * weight;
  }
};

// The same with z = D^-1 (b - y), where y = A x. A null y stands for x = 0.
template <class T>
struct SmoothingStep {
  ChebyshevStep<T> step;
  BlockInverses<T> inverses;
  const Number<T>* b;
  const Number<T>* y;

  constexpr void at(Offset i) const {
    if (y == nullptr) {
      step.x[i] = step.turn(i, inverses.times(i, [&](Offset j) { return b[j]; }));
    } else {
      step.x[i] += step.turn(i, inverses.times(i, [&](Offset j) { return b[j] - y[j]; }));
    }
  }
};

enum class BlockFault : std::uint8_t { none, singular, not_finite };

// Inverts each diagonal block in place, by Gauss-Jordan elimination with partial pivoting. One
// that has no inverse becomes the identity.
template <class T>
struct InvertBlocks {
  Csr<Number<T>> a;
  BlockInverses<T> inverses;
  BlockFault* faults;

  constexpr void at(Offset block) const {
    const Index size = inverses.size;
    const Offset first = block * size;
    set_diagonal(first, 0);
    for (Offset i = first; i < first + size; ++i) {
      for (Index entry = a.offsets[i]; entry < a.offsets[i + 1]; ++entry) {
        const Offset k = a.columns[entry] - first;
        if (k >= 0 && k < size) inverses(i, k) += a.values[entry];
      }
    }
    BlockFault fault = all_bounded(first) ? BlockFault::none : BlockFault::not_finite;
    if (fault == BlockFault::none && !(invert(first) && all_bounded(first))) {
      fault = BlockFault::singular;
    }
    if (fault != BlockFault::none) set_diagonal(first, 1);
    faults[block] = fault;
  }

  constexpr void set_diagonal(Offset first, Real<T> value) const {
    for (Index k = 0; k < inverses.size; ++k) {
      for (Index i = 0; i < inverses.size; ++i) inverses(first + i, k) = i == k ? value : 0;
    }
  }

  constexpr bool all_bounded(Offset first) const {
    bool all = true;
    for (Index k = 0; k < inverses.size; ++k) {
      for (Index i = 0; i < inverses.size; ++i) all &= is_finite(inverses(first + i, k));
    }
    return all;
  }

  constexpr bool invert(Offset first) const {
    const Index size = inverses.size;
    const auto m = [&](Index i, Index j) -> Number<T>& { return inverses(first + i, j); };
    std::uint8_t pivots[max_block_size];
    for (Index k = 0; k < size; ++k) {
      Index best = k;
      for (Index i = k + 1; i < size; ++i) best = modulus(m(i, k)) > modulus(m(best, k)) ? i : best;
      if (m(best, k) == Number<T>(0)) return false;
      pivots[k] = static_cast<std::uint8_t>(best);
      for (Index j = 0; j < size; ++j) std::swap(m(k, j), m(best, j));
      const Number<T> scale = Number<T>(1) / std::exchange(m(k, k), Number<T>(1));
      for (Index j = 0; j < size; ++j) m(k, j) = m(k, j) * scale;
      for (Index i = 0; i < size; ++i) {
        if (i == k) continue;
        const Number<T> factor = std::exchange(m(i, k), Number<T>(0));
        for (Index j = 0; j < size; ++j) m(i, j) -= factor * m(k, j);
      }
    }
    for (Index k = size - 1; k >= 0; --k) {
      for (Index i = 0; i < size; ++i) std::swap(m(i, k), m(i, pivots[k]));
    }
    return true;
  }
};

}  // namespace frond::detail::iterative
