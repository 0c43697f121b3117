// A window of a few pivots in a square front (square_front.cuh): its diagonal block is factored,
// and the rows and columns beside that are solved for and tested.
// These steps are the longest chain of a climb, so they have as few branches as can be.
#pragma once

#include "gpu/multifrontal/kernels/pivoting.cuh"
#include "gpu/multifrontal/schedule/climb_descriptors.hpp"

namespace frond::detail::gpu {

inline constexpr int most_square_warps = 8;

// In the fully summed rows a pivot has rivals, so there it must pass this too. A search costs as
// much as ten pivots, and at 0.25 the public matrices that pivot took up to a fifth longer.
inline constexpr double rival_threshold = 0.1;

// What a pivot in a window must pass.
template <class R>
struct WindowRules {
  R strict_threshold;  // in the fully summed rows
  R strict_bound;      // on `bounded_size` of a multiplier in those rows
  R bound;             // and in the others
  R null_tolerance;
  R most_negative;  // a real pivot must lie below this, if it is not above the null tolerance
  bool cholesky;
  bool hermitian;
  bool rook;
};

// What the warps pass to each other.
template <class S>
struct Window {
  static constexpr int width = sizeof(S) > 8 ? 8 : 16;
  static constexpr int narrow = 4;  // the width where pivots are failing, so that less is wasted

  // [0][c][i] is L(i, c), and for LU [1][c][i] is U(c, i) / U(c, c). Both are zero unless i lies
  // past the pivot.
  alignas(16) S triangles[2][width][width];
  // [0][c][j] is U(c, c + j), and for LU [1][c][i] is entry (c + i, c) of L D.
  alignas(16) S lines[2][width][width];
  alignas(16) S inverse_d[2 * width + 2];  // shifted by two, so that pivot 0 has a neighbour
  WindowRules<RealOf<S>> rules;
  Index pivots;  // that the diagonal block gave
  Index accepted;

  static FROND_INLINE Window& shared() {
    __shared__ Window window;
    return window;
  }
};

template <class S>
struct Square {
  Dense<S, Index> a;
  Index size;
  Index summed;

  // A copy whose stride the compiler does not know. Otherwise it works out the addresses of all
  // steps ahead of their loop, and runs out of registers.
  FROND_INLINE Square afresh() const {
    Square copy = *this;
    asm volatile("" : "+r"(copy.a.stride));
    return copy;
  }
};

template <class S>
FROND_INLINE RealOf<S> bounded_size(S x) {
  if constexpr (std::floating_point<S>) return std::abs(real_part(x));
  return squared(x);
}

// By one thread, before any window.
template <class S>
FROND_INLINE void set_rules(const FactorJob& job) {
  using R = RealOf<S>;
  const auto bound_for = [](double threshold) { return bounded_size(S(1 / R(threshold))); };
  const double strict = job.cholesky ? 0 : fmax(job.threshold, rival_threshold);
  Window<S>& window = Window<S>::shared();
  window.rules = {R(strict),
                  bound_for(strict),
                  bound_for(job.threshold),
                  R(job.null_tolerance),
                  job.cholesky ? -R(INFINITY) : -R(job.null_tolerance),
                  job.cholesky,
                  job.hermitian,
                  job.rook};
  window.inverse_d[1] = S(0);
}

// Whether `quick_reciprocal` serves a number of this size. It is within an ulp, and has no branch.
template <class R>
FROND_INLINE bool is_moderate(R size) {
  return sizeof(R) == 8 ? size < R(1e150) && size > R(1e-150) : size < R(1e18) && size > R(1e-18);
}
template <class S>
FROND_INLINE S quick_reciprocal(S x) {
  if constexpr (std::is_same_v<S, double>) {
    double y = rough_reciprocal(x);
    const double error = fma(-x, y, 1.0);
    y = fma(y, fma(error, error, error), y);
    return fma(y, fma(-x, y, 1.0), y);
  } else if constexpr (std::floating_point<S>) {
    return 1 / x;
  } else {
    return conjugate_if(true, x) * quick_reciprocal(squared(x));
  }
}

// Step 1, by one warp. Lane i holds row i, which moves left with each pivot, so that the loop needs
// no unrolling. It keeps only the lower triangle. For LU the upper half of the warp does the same
// for the transpose, and otherwise it repeats the work of the lower half.
template <class S, bool Lu>
class DiagonalBlock {
  using R = RealOf<S>;
  static constexpr int width = Window<S>::width;

 public:
  FROND_INLINE DiagonalBlock(const Square<S>& square, Index k, Index columns)
      : window_(Window<S>::shared()),
        rules_(window_.rules),
        columns_(columns),
        i_(lane_id() % width),
        half_(Lu ? lane_id() / (warp_size / 2) : 0) {
    const Index count = i_ < columns ? i_ + 1 : 0;
    const S* line = half_ == 0 ? &square.a(k + i_, k) : &square.a(k, k + i_);
    const Index step = half_ == 0 ? square.a.stride : 1;
#pragma unroll
    for (int j = 0; j < width; ++j) x_[j] = j < count ? line[j * step] : S(0);
  }

  // Unless `chosen` is `missing`, a search has found the first pivot, and it is not tested again.
  FROND_INLINE void factor(Pivot::Kind chosen) {
    bool usual = chosen == Pivot::missing;
    Index c = 0;
#pragma unroll 1
    for (; c < columns_; ++c) {
      const S pivot = diagonal(from_lane(x_[0], c));
      S u[width];
      share_row(c, 0, u);
      const S entry = i_ > c ? x_[0] : S(0);
      S inverse = quick_reciprocal(pivot);
      if (__all_sync(all_lanes, usual & passes(pivot, entry)) == 0) {
        const Pivot::Kind kind = usual ? unusual_kind(c, pivot) : chosen;
        if (!Lu && kind == Pivot::pair && take_pair(c, pivot, u, !usual)) {
          usual = true;
          ++c;
          continue;
        }
        if (kind == Pivot::pair || kind == Pivot::missing) break;
        usual = true;
        inverse = kind == Pivot::null ? S(0) : reciprocal(pivot);
      }
      const S l = entry * inverse;
#pragma unroll
      for (int j = 1; j < width; ++j) x_[j - 1] = minus_product(x_[j], l, u[j]);
      window_.triangles[half_][c][i_] = l;
      window_.inverse_d[2 * c + 2] = inverse;
      window_.inverse_d[2 * c + 3] = S(0);
    }
    window_.pivots = window_.accepted = c;
  }

 private:
  FROND_INLINE S diagonal(S x) const {
    return rules_.hermitian ? S(real_part(x)) : x;
  }
  FROND_INLINE S conjugated(S x) const {
    return conjugate_if(rules_.hermitian, x);
  }

  // It has no branch, and may be false of a pivot that a search would take.
  FROND_INLINE bool passes(S pivot, S entry) const {
    const R size = std::floating_point<S>
                       ? std::abs(real_part(pivot))
                       : fmax(std::abs(real_part(pivot)), std::abs(imaginary_part(pivot)));
    const R lead = std::floating_point<S> || rules_.cholesky ? real_part(pivot) : size;
    const bool leads = bounded_size(entry * rules_.strict_threshold) <= bounded_size(pivot);
    return ((lead > rules_.null_tolerance) | (lead < rules_.most_negative)) & is_moderate(size) &
           (leads | ((half_ == 1) & !rules_.rook));
  }

  // What is left to try for a pivot that does not pass.
  FROND_INLINE Pivot::Kind unusual_kind(Index c, S pivot) const {
    if (!rules_.cholesky) return !Lu && c + 1 < columns_ ? Pivot::pair : Pivot::missing;
    const bool positive = real_part(pivot) > rules_.null_tolerance && is_finite(pivot);
    return positive ? Pivot::single : Pivot::missing;
  }

  // Gives every lane row c of its half's U. The diagonal entry has moved to `x_[column]`.
  FROND_INLINE void share_row(Index c, int column, S (&u)[width]) const {
    if (i_ >= c) window_.lines[Lu ? 1 - half_ : 0][c][i_ - c] = conjugated(x_[column]);
    __syncwarp();
#pragma unroll
    for (int j = 0; j < width; ++j) u[j] = window_.lines[half_][c][j];
  }

  // Takes columns c and c + 1 as a 2x2 pivot, if they were chosen or pass the tests of
  // pivoting.cuh.
  FROND_INLINE bool take_pair(Index c, S pivot, S (&u)[width], bool chosen) {
    const S coupling = from_lane(x_[0], c + 1);
    const S other = diagonal(from_lane(x_[1], c + 1));
    const R size = modulus(coupling);
    const R unit = is_moderate(size) ? quick_reciprocal(size) : reciprocal(size);
    const S p = pivot * unit;
    const S q = other * unit;
    const S b = coupling * unit;
    const S determinant = p * q - b * conjugated(b);
    const S scale = reciprocal(determinant) * unit;
    const S first = q * scale;
    const S below = -b * scale;
    const S second = p * scale;
    const S left = i_ > c + 1 ? x_[0] * first + x_[1] * below : S(0);
    const S right = i_ > c + 1 ? x_[0] * conjugated(below) + x_[1] * second : S(0);
    const R p_size = modulus(p);
    const R q_size = modulus(q);
    const R volume = modulus(determinant);
    const R reach = volume * size;
    const bool good = (2 * volume >= 1) & (2 * volume >= p_size * q_size) & is_moderate(volume) &
                      (reach > rules_.null_tolerance * (1 + p_size + q_size)) &
                      (bounded_size(left) <= rules_.strict_bound) &
                      (bounded_size(right) <= rules_.strict_bound);
    if (__all_sync(all_lanes, good | chosen) == 0) return false;
#pragma unroll
    for (int j = 2; j < width; ++j) x_[j] = minus_product(x_[j], left, u[j]);
    share_row(c + 1, 1, u);
#pragma unroll
    for (int j = 2; j < width; ++j) x_[j - 2] = minus_product(x_[j], right, u[j - 1]);
    window_.triangles[0][c][i_] = left;
    window_.triangles[0][c + 1][i_] = right;
    S* d = window_.inverse_d + 2 * c + 2;
    d[0] = first;
    d[1] = below;
    d[2] = second;
    d[3] = S(0);
    return true;
  }

  Window<S>& window_;
  const WindowRules<R> rules_;
  Index columns_;
  Index i_;
  int half_;
  S x_[width];
};

// Step 2, for one thread: row i of L21, or column i of U12, beside at most `width` pivots.
template <class S, bool Lu, int width>
class WindowLine {
 public:
  FROND_INLINE void solve(const Square<S>& square, Index k, Index pivots, Index i, bool of_u) {
    const Window<S>& window = Window<S>::shared();
    const bool hermitian = !Lu && window.rules.hermitian;
    const S* source = of_u ? &square.a(k, i) : &square.a(i, k);
    const Index step = of_u ? 1 : square.a.stride;
#pragma unroll
    for (int c = 0; c < width; ++c) x_[c] = c < pivots ? source[c * step] : S(0);
    // What the triangle holds past its pivots reaches only entries that are not used.
    const auto& triangle = window.triangles[Lu && !of_u];
#pragma unroll
    for (int c = 0; c + 1 < width; ++c) {
      if (c % 4 == 0 && c + 1 >= pivots) break;
#pragma unroll
      for (int j = c + 1; j < width; ++j) {
        x_[j] = minus_product(x_[j], x_[c], conjugate_if(hermitian, triangle[c][j]));
      }
    }
#pragma unroll
    for (int c = 0; c < width; ++c) {
      const S* d = window.inverse_d + 2 * c + 2;
      l_[c] = x_[c] * d[0];
      if (!Lu && c > 0) l_[c] += x_[c - 1] * conjugate_if(hermitian, d[-1]);
      if (!Lu && c + 1 < width) l_[c] += x_[c + 1] * d[1];
      if (!Lu && c > 0) x_[c - 1] = conjugate_if(hermitian, x_[c - 1]);
    }
    x_[width - 1] = conjugate_if(hermitian, x_[width - 1]);
  }

  // A bit for each pivot whose multiplier is above the bound.
  FROND_INLINE unsigned failures(RealOf<S> bound) const {
    unsigned bits = 0;
#pragma unroll
    for (int c = 0; c < width; ++c) bits |= bounded_size(l_[c]) <= bound ? 0 : 1U << c;
    return bits;
  }

  FROND_INLINE void store(const Square<S>& square, Index k, Index count, Index i, bool of_u) const {
    S* const column = &square.a(k, i);
    S* const row = &square.a(i, k);
#pragma unroll
    for (int c = 0; c < width; ++c) {
      if (c < count && !of_u) row[c * square.a.stride] = l_[c];
      if (c < count && (of_u || !Lu)) column[c] = x_[c];
    }
  }

 private:
  S x_[width];  // of U
  S l_[width];  // the same times D^-1
};

// The accepted part of the diagonal block. The last threads take it, since the first have the
// lines.
template <class S>
FROND_INLINE void store_block(const Square<S>& square, Index k, Index columns, Index accepted) {
  S* inverse_d = square.a.data + SquareLayout(square.size, square.summed, sizeof(S)).inverse_d;
  constexpr int width = Window<S>::width;
  const Window<S>& window = Window<S>::shared();
  const int first = block_threads() - 1 - thread_id();
  const Index j = first % width;
  for (Index c = first / width; c < accepted; c += block_threads() / width) {
    const S inverse = window.inverse_d[2 * c + 2 + j % 2];
    const S l = window.triangles[0][c][j];
    const S u = window.lines[0][c][max(j - c, 0)];
    if (j > c && j < columns) {
      square.a(k + j, k + c) = l;
      square.a(k + c, k + j) = u;
    }
    if (j < 2) inverse_d[2 * (k + c) + j] = inverse;
  }
}

// Step 2. Returns how many of the window's pivots it accepts, and that is at least `exempt`.
// Nothing is written until all has been tested, so a thread with several lines solves them twice.
template <class S, bool Lu, int width>
FROND_INLINE Index solve_beside(Square<S> square, Index k, Index columns, Index exempt) {
  Window<S>& window = Window<S>::shared();
  const Index pivots = window.pivots;
  const Index begin = k + columns;
  const Index rows = square.size - begin;
  const Index first_of_u = Lu ? round_up(rows, warp_size) : rows;
  const Index lines = Lu ? first_of_u + rows : rows;
  const bool tested = !window.rules.cholesky && rows > 0;
  Index accepted = pivots;
  WindowLine<S, Lu, width> line;
#pragma unroll 1
  for (bool testing = tested;; testing = false) {
    unsigned failures = 0;
#pragma unroll 1
    for (Index item = thread_id(); item < lines; item += block_threads()) {
      const bool of_u = Lu && item >= first_of_u;
      const Index i = begin + item - (of_u ? first_of_u : 0);
      if (i >= square.size) continue;
      if (testing || !tested || lines > block_threads()) line.solve(square, k, pivots, i, of_u);
      if (!testing) {
        line.store(square, k, accepted, i, of_u);
      } else if (!of_u || window.rules.rook) {
        failures |=
            line.failures(i < square.summed ? window.rules.strict_bound : window.rules.bound);
      }
    }
    if (!testing) break;
    if (failures &= (1U << pivots) - (1U << exempt); failures != 0) {
      const Index c = __ffs(static_cast<int>(failures)) - 1;
      const bool ends_pair = !(window.inverse_d[2 * c + 1] == S(0));
      atomicMin(&window.accepted, c - ends_pair);
    }
    __syncthreads();
    accepted = window.accepted;
  }
  store_block(square, k, columns, accepted);
  return accepted;
}

}  // namespace frond::detail::gpu
