// One thread block eliminates the columns of a dense panel, with threshold pivoting: partial for
// LU, and 1x1 and 2x2 for LDL (Duff and Reid, 1983). It serves a small front, the diagonal block of
// a step, and the rest of a root.
//
// Pivot columns are left unscaled, as L D, so that a pivot costs one barrier. Each warp makes the
// search for itself and all reach the same decision.
#pragma once

#include "gpu/multifrontal/kernels/fronts.cuh"

namespace frond::detail::gpu {

// What a panel holds of its columns.
enum class Reach {
  block,  // their diagonal block, so none can be known to be null
  front,  // all of them; those without a pivot are delayed
  root,   // all of them, and nothing can be delayed
};

// Pivots that pass this test are taken first, to keep growth well below what the threshold allows.
inline constexpr double preferred_threshold = 0.25;

// The leading bits of |x|, which order as the magnitudes do, with NaN above infinity.
template <class S>
FROND_INLINE unsigned key_of(S x) {
  return static_cast<unsigned>(__double2hiint(static_cast<double>(modulus(x)))) & 0x7fffffffU;
}
FROND_INLINE double value_of(unsigned key) {
  return __hiloint2double(static_cast<int>(key), 0);
}
inline constexpr unsigned infinite_key = 0x7ff00000U;

// Index i's share of exchanging rows and columns a < b of a matrix held as its lower trapezoid.
template <class Matrix>
FROND_INLINE void swap_symmetric(const Matrix& m, bool hermitian, Index i, Index a, Index b) {
  if (i < a) {
    exchange(m(a, i), m(b, i));
  } else if (i == a) {
    exchange(m(a, a), m(b, b));
    m(b, a) = conjugate_if(hermitian, m(b, a));
  } else if (i < b) {
    const auto kept = conjugate_if(hermitian, m(i, a));
    m(i, a) = conjugate_if(hermitian, m(b, i));
    m(b, i) = kept;
  } else if (i > b) {
    exchange(m(i, a), m(i, b));
  }
}

struct Pivot {
  enum Kind { missing, single, pair, null, forced, not_finite } kind = missing;
  Index column = 0;
  Index row = 0;  // in LDL, the second column of a pair, and otherwise `column`
};

template <class S, class I = Index, class Side = Dense<S, I>>
struct Panel {
  Dense<S, I> a;  // the lower trapezoid; for LU the fully summed square is whole
  Side side;      // for LU, the fully summed rows in the boundary's columns, transposed
  Index rows;
  Index columns;
  S* inverse_d;  // as in a front, and for every method
  Index* row_numbers;
  Index* column_numbers;  // LU alone
  const FactorJob& job;

  // Eliminates up to `limit` columns, and returns the count. The first `needed` may use the margin
  // for reuse, and end with a whole pivot. Barriers are needed before it, and not after.
  FROND_INLINE Index eliminate(Index limit, Index needed, Reach reach) const {
    if (job.cholesky) return eliminate_positive();
    double threshold = job.lu ? job.threshold : fmax(job.threshold, preferred_threshold);
    Index k = 0;
    Index candidate = 0;
    for (Index failures = 0; k < limit;) {
      Pivot pivot;
      if (failures < columns - k) {
        candidate = candidate < k || candidate >= columns ? k : candidate;
        pivot = job.lu ? search_general(k, candidate, threshold)
                       : search_symmetric(k, candidate, threshold, reach);
        if (pivot.kind == Pivot::pair && (k + 1 == limit || k + 1 == needed)) pivot = {};
      } else if (threshold > (k < needed ? job.reuse_threshold : job.threshold)) {
        threshold = threshold > job.threshold ? job.threshold : job.reuse_threshold;
        failures = 0;
        continue;
      } else if (job.perturbation > 0) {
        pivot = {Pivot::forced, k, k};
      } else {
        break;
      }
      ++candidate;
      if (pivot.kind == Pivot::not_finite) {
        if (thread_id() == 0) job.tally->not_finite = 1;
        return k;
      }
      if (pivot.kind == Pivot::missing) {
        ++failures;
        continue;
      }
      if (threshold < job.threshold && pivot.kind != Pivot::null) job.tally->marginal = 1;
      // Other warps may still be searching the columns that are about to change.
      if (failures > 0 || pivot.kind == Pivot::pair || pivot.row != k || pivot.column != k) {
        __syncthreads();
        bring_forward(k, pivot);
      }
      k += take(k, pivot.kind);
      failures = 0;
    }
    return reach == Reach::block ? k : take_null_rest(k, limit, reach);
  }

  // Entry (i, k), below the pivot, of the unit triangle L.
  FROND_INLINE S multiplier(Index i, Index k) const {
    const S scaled = a(i, k) * inverse_d[2 * k];
    if (!job.has_d()) return scaled;
    if (const S below = inverse_d[2 * k + 1]; !(below == S(0))) {
      return i == k + 1 ? S(0) : scaled + a(i, k + 1) * below;
    }
    if (k == 0 || inverse_d[2 * k - 1] == S(0)) return scaled;
    return scaled + a(i, k - 1) * conjugate_if(job.hermitian, inverse_d[2 * k - 1]);
  }

  // Writes the panel, whose first column is column `begin` of `front`, in the form that fronts
  // keep.
  FROND_INLINE void write(const Front& front, Index begin, Index pivots) const {
    const Dense<S> lower = panel_of<S>(front, 0).from(begin, begin);
    const Dense<S> upper = panel_of<S>(front, 1).from(begin, begin);
    const bool has_upper = front.upper != front.lower;
    for (Index base = 0; base < columns; base += warp_size) {
      // Each lane works out one column's scale, since a square root takes long.
      const Index mine = base + lane_id();
      S scale = mine < pivots ? inverse_d[2 * mine] : S(1);
      if (job.cholesky) scale = S(sqrt(real_part(scale)));
      const bool in_pair =
          mine < pivots && job.has_d() && (starts_pair(mine) || starts_pair(mine - 1));
      const unsigned in_pairs = __ballot_sync(all_lanes, in_pair);
      for (Index k = base + warp_id(); k < min(base + warp_size, columns); k += block_warps()) {
        const S inverse = from_lane(scale, k - base);
        const bool paired = (in_pairs >> (k - base) & 1) != 0;
        const bool null = !paired && inverse == S(0);
        for (Index i = k + lane_id(); i < rows; i += warp_size) {
          S u = a(i, k);
          S l = paired ? multiplier(i, k) : u * inverse;
          if (job.lu) u = i < columns ? a(k, i) : side(i - columns, k);
          if (i == k && k < pivots) {
            l = job.cholesky ? inverse : S(1);
            u = inverse;
          }
          lower(i, k) = null ? S(0) : l;
          if (has_upper) upper(i, k) = null ? S(0) : u;
        }
      }
    }
    if (!job.has_d()) return;
    for (Index k = thread_id(); k < 2 * pivots; k += block_threads()) {
      pointer<S>(front.inverse_d)[2 * begin + k] = inverse_d[k];
    }
  }

  FROND_INLINE bool starts_pair(Index k) const { return k >= 0 && !(inverse_d[2 * k + 1] == S(0)); }

  // Tells the host that the count of pivots is not the planned one. The panel starts at `position`.
  FROND_INLINE void report_shortfall(Index position, Index pivots) const {
    job.tally->deviated = 1;
    if (!job.cholesky) return;
    const unsigned value = __float_as_uint(static_cast<float>(real_part(a(pivots, pivots))));
    atomicMin(&job.tally->refusal,
              static_cast<unsigned long long>(position + pivots) << 32 | value);
  }

  FROND_INLINE S diagonal(Index k) const { return job.hermitian ? S(real_part(a(k, k))) : a(k, k); }

  FROND_INLINE unsigned key_at(Index i, Index j) const {
    return key_of(job.lu || i >= j ? a(i, j) : a(j, i));
  }

  // The largest key in rows [k, rows) of column j, other than in two given rows.
  FROND_INLINE unsigned largest(Index k, Index j, Index skipped, Index also_skipped) const {
    unsigned key = 0;
    for (Index i = k + lane_id(); i < rows; i += warp_size) {
      if (i != skipped && i != also_skipped) key = max(key, key_at(i, j));
    }
    return __reduce_max_sync(all_lanes, key);
  }

  // The first fully summed row that holds the largest key off the diagonal, or j if all are zero.
  FROND_INLINE Index best_row(Index k, Index j) const {
    unsigned best = 0;
    Index row = j;
    for (Index i = k + lane_id(); i < columns; i += warp_size) {
      if (const unsigned key = i == j ? 0 : key_at(i, j); key > best) {
        best = key;
        row = i;
      }
    }
    return __reduce_min_sync(all_lanes, best == __reduce_max_sync(all_lanes, best) ? row : rows);
  }

  FROND_INLINE bool passes(unsigned key, unsigned others, double threshold) const {
    return value_of(key) > job.null_tolerance && value_of(key) >= threshold * value_of(others);
  }

  FROND_INLINE Pivot search_general(Index k, Index j, double threshold) const {
    const unsigned all = largest(k, j, none, none);
    if (all >= infinite_key) return {Pivot::not_finite};
    const unsigned own = key_at(j, j);
    if (!job.rook && passes(own, all, fmax(threshold, preferred_threshold))) {
      return {Pivot::single, j, j};
    }
    Index row = best_row(k, j);
    if (own >= key_at(row, j)) row = j;
    const unsigned rivals = job.rook ? max(all, largest_in_row(k, row)) : all;
    return {passes(key_at(row, j), rivals, threshold) ? Pivot::single : Pivot::missing, j, row};
  }

  FROND_INLINE Pivot search_symmetric(Index k, Index j, double threshold, Reach reach) const {
    const unsigned others = largest(k, j, j, none);
    const unsigned own = key_of(diagonal(j));
    if (max(own, others) >= infinite_key) return {Pivot::not_finite};
    if (passes(own, others, threshold)) return {Pivot::single, j, j};
    if (value_of(max(own, others)) <= job.null_tolerance) {
      return {reach == Reach::block || job.perturbation > 0 ? Pivot::missing : Pivot::null, j, j};
    }
    const Index mate = best_row(k, j);
    if (mate == j) return {};

    // The pivot [p b'; b q] over |b|. Its determinant must not suffer cancellation, its smaller
    // singular value must pass the null tolerance, and its multipliers the threshold.
    const S b = a(max(j, mate), min(j, mate));
    const RealOf<S> size = modulus(b);
    const S p = diagonal(j) / size;
    const S q = diagonal(mate) / size;
    const double determinant = modulus(p * q - (b / size) * conjugate_if(job.hermitian, b / size));
    const double p_size = modulus(p);
    const double q_size = modulus(q);
    const double first = value_of(largest(k, j, j, mate));
    const double second = value_of(largest(k, mate, j, mate));
    const bool stable =
        2 * determinant >= fmax(1.0, p_size * q_size) &&
        determinant * size > job.null_tolerance * fmax(1.0, fmax(p_size, q_size)) &&
        determinant * size >= threshold * fmax(q_size * first + second, p_size * second + first);
    return {stable ? Pivot::pair : Pivot::missing, min(j, mate), max(j, mate)};
  }

  FROND_INLINE void swap_both(Index k, Index j) const {
    if (k == j) return;
    for (Index i = thread_id(); i < rows; i += block_threads()) {
      swap_symmetric(a, job.hermitian, i, k, j);
    }
    if (thread_id() == 0) exchange(row_numbers[k], row_numbers[j]);
    __syncthreads();
  }

  FROND_INLINE void bring_forward(Index k, Pivot pivot) const {
    if (!job.lu) {
      swap_both(k, pivot.column);
      if (pivot.kind == Pivot::pair) swap_both(k + 1, pivot.row);
      return;
    }
    if (pivot.column != k) {
      for (Index i = thread_id(); i < rows; i += block_threads()) {
        exchange(a(i, k), a(i, pivot.column));
      }
      if (thread_id() == 0) exchange(column_numbers[k], column_numbers[pivot.column]);
      __syncthreads();
    }
    if (pivot.row != k) {
      for (Index j = thread_id(); j < rows; j += block_threads()) {
        if (j < columns) {
          exchange(a(k, j), a(pivot.row, j));
        } else {
          exchange(side(j - columns, k), side(j - columns, pivot.row));
        }
      }
      if (thread_id() == 0) exchange(row_numbers[k], row_numbers[pivot.row]);
      __syncthreads();
    }
  }

  FROND_INLINE unsigned largest_in_row(Index k, Index i) const {
    unsigned key = 0;
    for (Index j = k + lane_id(); j < rows; j += warp_size) {
      key = max(key, key_of(j < columns ? a(i, j) : side(j - columns, i)));
    }
    return __reduce_max_sync(all_lanes, key);
  }

  // With no pivot left, all the rest of a root is null. Elsewhere LU pairs null columns with null
  // rows; a null column alone is delayed, since every row that could go with it is still needed.
  FROND_INLINE Index take_null_rest(Index k, Index limit, Reach reach) const {
    if (reach == Reach::root) {
      for (; k < limit; ++k) take_null(k);
    }
    for (Index i = k, j = k; job.lu && k < limit && i < columns && j < columns;) {
      if (value_of(largest(k, j, none, none)) > job.null_tolerance) {
        ++j;
      } else if (value_of(largest_in_row(k, i)) > job.null_tolerance) {
        ++i;
      } else {
        __syncthreads();
        bring_forward(k, {Pivot::null, j++, i++});
        take_null(k++);
      }
    }
    return k;
  }

  // Raised to the size of the perturbation, and then counted, if it is smaller.
  FROND_INLINE S perturbed(S pivot) const {
    const RealOf<S> size = modulus(pivot);
    if (!(size < job.perturbation)) return pivot;
    if (thread_id() == 0) atomicAdd(&job.tally->perturbed, 1);
    return (size > 0 ? pivot / size : S(1)) * static_cast<RealOf<S>>(job.perturbation);
  }

 private:
  FROND_INLINE void take_null(Index k) const {
    if (thread_id() == 0) inverse_d[2 * k] = inverse_d[2 * k + 1] = S(0);
    __syncthreads();
  }

  // Eliminates the pivot that stands at k, and returns its size.
  FROND_INLINE Index take(Index k, Pivot::Kind kind) const {
    if (kind == Pivot::pair) {
      take_pair(k);
      return 2;
    }
    const S pivot = kind == Pivot::forced ? perturbed(diagonal(k)) : diagonal(k);
    take_single(k, kind == Pivot::null ? S(0) : reciprocal(pivot));
    return 1;
  }

  FROND_INLINE void take_single(Index k, S inverse) const {
    if (thread_id() == 0) {
      inverse_d[2 * k] = inverse;
      inverse_d[2 * k + 1] = S(0);
    }
    if (!(inverse == S(0))) {
      for (Index i = k + 1 + lane_id(); i < rows; i += warp_size) {
        const S l = a(i, k) * inverse;
        if (!job.lu) {
          subtract(a.from(i, 0), k + 1, min(i + 1, columns), l,
                   [&](Index j) { return conjugate_if(job.hermitian, a(j, k)); });
          continue;
        }
        subtract(a.from(i, 0), k + 1, columns, l, [&](Index j) { return a(k, j); });
        if (i < columns) continue;
        subtract(side.from(i - columns, 0), k + 1, columns, side(i - columns, k) * inverse,
                 [&](Index j) { return a(j, k); });
      }
    }
    __syncthreads();
  }

  // row(0, j) -= factor * other(j) for this warp's share of [begin, end), with the loads first.
  template <class Other>
  FROND_INLINE void subtract(Dense<S, I> row, Index begin, Index end, S factor, Other other) const {
    constexpr int in_flight = 4;
    for (Index j = begin + in_flight * warp_id(); j < end; j += in_flight * block_warps()) {
      S values[in_flight];
#pragma unroll
      for (int t = 0; t < in_flight; ++t) {
        if (j + t < end) values[t] = minus_product(row(0, j + t), factor, other(j + t));
      }
#pragma unroll
      for (int t = 0; t < in_flight; ++t) {
        if (j + t < end) row(0, j + t) = values[t];
      }
    }
  }

  FROND_INLINE void take_pair(Index k) const {
    const RealOf<S> size = modulus(a(k + 1, k));
    const S p = diagonal(k) / size;
    const S q = diagonal(k + 1) / size;
    const S b = a(k + 1, k) / size;
    const S scale = reciprocal(p * q - b * conjugate_if(job.hermitian, b)) / size;
    const S first = q * scale;
    const S below = -b * scale;
    const S second = p * scale;
    if (thread_id() == 0) {
      inverse_d[2 * k] = first;
      inverse_d[2 * k + 1] = below;
      inverse_d[2 * k + 2] = second;
      inverse_d[2 * k + 3] = S(0);
    }
    for (Index i = k + 2 + lane_id(); i < rows; i += warp_size) {
      const S left = a(i, k) * first + a(i, k + 1) * below;
      const S right = a(i, k) * conjugate_if(job.hermitian, below) + a(i, k + 1) * second;
      for (int t = 0; t < 2; ++t) {
        subtract(a.from(i, 0), k + 2, min(i + 1, columns), t == 0 ? left : right,
                 [&](Index j) { return conjugate_if(job.hermitian, a(j, k + t)); });
      }
    }
    __syncthreads();
  }

  // Stops at the first pivot that is not safely positive.
  FROND_INLINE Index eliminate_positive() const {
    for (Index k = 0; k < columns; ++k) {
      const RealOf<S> pivot = real_part(a(k, k));
      if (!(pivot > job.null_tolerance) || key_of(pivot) >= infinite_key) return k;
      take_single(k, S(reciprocal(pivot)));
    }
    return columns;
  }
};

}  // namespace frond::detail::gpu
