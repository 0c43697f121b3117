// Some rows of the right-hand sides, in the registers of a warp.
#pragma once

#include "gpu/multifrontal/schedule/solve_schedule.hpp"
#include "gpu/runtime/loads.cuh"
#include "gpu/runtime/polling.cuh"

namespace frond::detail::gpu {

FROND_INLINE int strip_row() {
  return lane_id() / 4;
}
FROND_INLINE int strip_part() {
  return lane_id() % 4;
}

// The `warp_product` of runtime/ptx.cuh in single precision, which the tensor cores do not take. So
// it goes through double in code that only cards with fast FP64 can run, and otherwise through
// shuffles.
template <class R>
FROND_INLINE void warp_product(R& c0, R& c1, R a, R b) {
  if constexpr (quick_tensor_cores) {
    double sums[2] = {c0, c1};
    warp_product(sums[0], sums[1], double{a}, double{b});
    c0 = static_cast<R>(sums[0]);
    c1 = static_cast<R>(sums[1]);
  } else {
#pragma unroll 1
    for (int k = 0; k < 4; ++k) {
      const R left = from_lane(a, 4 * strip_row() + k);
      c0 += left * from_lane(b, 8 * strip_part() + k);
      c1 += left * from_lane(b, 8 * strip_part() + 4 + k);
    }
  }
}

template <class R>
FROND_INLINE void warp_product(Complex<R>& c0, Complex<R>& c1, Complex<R> a, Complex<R> b) {
  warp_product(c0.re, c1.re, a.re, b.re);
  warp_product(c0.im, c1.im, a.re, b.im);
  warp_product(c0.re, c1.re, -a.im, b.im);
  warp_product(c0.im, c1.im, a.im, b.re);
}

// `Parts` lanes share a row. With one column the row is their sum until it is settled; with more,
// each has every fourth. `width` says how many of the columns are in use.
template <class S, int Columns, int Parts = 4>
class Strip {
  static constexpr int count = Columns == 1 ? 1 : Columns / 4;

 public:
  // The distance between rows in shared memory, which for the widest avoids bank conflicts.
  static constexpr int pitch = Columns > group_width ? Columns + 4 : Columns;

  static constexpr int height = warp_size / Parts;
  static constexpr int columns = Columns;
  static constexpr int summands = Columns == 1 ? Parts : 1;
  using Scalar = S;

  static FROND_INLINE int row() { return lane_id() / Parts; }
  // Whether this lane reads and writes its row.
  static FROND_INLINE bool is_owner() { return summands == 1 || strip_part() == 0; }

  // Sets this lane's entries, and returns whether they are known.
  FROND_INLINE bool poll(const S* row, int width) {
    bool known = true;
    for_each(width, [&](int c, int column) { known &= poll_entry(row + column, at_[c]); });
    return known;
  }
  FROND_INLINE void add(S factor, const S* row, int width) {
    for_each(width, [&](int c, int column) { at_[c] += factor * read_latest(row + column); });
  }
  FROND_INLINE S& part() { return at_[0]; }
  FROND_INLINE void add(S part) { at_[0] += part; }
  FROND_INLINE void add(const Strip& other) {
#pragma unroll
    for (int c = 0; c < count; ++c) at_[c] += other.at_[c];
  }
  // Returns how many entries this lane wrote.
  FROND_INLINE unsigned publish(S* row, int width) const {
    unsigned written = 0;
    for_each(width, [&](int c, int column) {
      publish_entry(row + column, at_[c]);
      ++written;
    });
    return written;
  }
  static FROND_INLINE void forget(S* row, int width) {
    for_each(width, [&](int /*c*/, int column) { row[column] = unknown<S>(); });
  }

  // Shared memory has the columns in the order of the tensor cores. `rows` is the strip's first.
  FROND_INLINE void put(S* rows) const {
#pragma unroll
    for (int c = 0; c < count; ++c) {
      if (is_owner()) rows[shared_place(c)] = at_[c];
    }
  }
  FROND_INLINE void get(const S* rows) {
#pragma unroll
    for (int c = 0; c < count; ++c) at_[c] = rows[shared_place(c)];
  }

  // Adds the product of four columns of a matrix, of which each lane has one entry of its row, and
  // four rows in shared memory. Every lane must call this, and the next.
  FROND_INLINE void multiply_add(S factor, const S* rows, int width) {
    rows += strip_part() * pitch;
    if constexpr (Columns == 1) {
      at_[0] = minus_product(at_[0], -factor, *rows);
    } else {
#pragma unroll
      for (int c = 0; c < count; c += 2) {
        if (c == 0 || 4 * c < width) {
          warp_product(at_[c], at_[c + 1], factor, rows[4 * c + strip_row()]);
        }
      }
    }
  }
  FROND_INLINE void settle() {
    at_[0] = sum_lanes(at_[0], 1, summands);
  }

 private:
  template <class Visit>
  static FROND_INLINE void for_each(int width, Visit visit) {
#pragma unroll
    for (int c = 0; c < count; ++c) {
      if (c < 2 || 4 * c < width) visit(c, Columns == 1 ? 0 : 4 * c + strip_part());
    }
  }
  static FROND_INLINE int shared_place(int c) {
    return row() * pitch + (Columns == 1 ? 0 : 8 * (c / 2) + 2 * strip_part() + c % 2);
  }

  S at_[count] = {};
};

}  // namespace frond::detail::gpu
