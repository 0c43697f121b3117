// Some rows of the right-hand sides, in the registers of a warp.
#pragma once

#include "gpu/multifrontal/kernels/warp_products.cuh"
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

// `Parts` lanes share a row. With one column the row is their sum until it is settled; with more,
// each has every fourth, or every fourth pair. `width` says how many of the columns are in use. A
// warp holds a strip for each run of so many `Lanes`.
template <class S, int Columns, int Parts = 4, int Lanes = warp_size>
class Strip {
  static constexpr int count = Columns == 1 ? 1 : Columns / 4;
  static constexpr int packed = Columns == 1 || sizeof(S) > 8 ? 1 : 2;
  using Access = Pack<S, packed>;

 public:
  // The distance between rows in shared memory, which for the widest avoids bank conflicts.
  static constexpr int pitch = Columns > group_width ? Columns + 4 : Columns;

  static constexpr int height = Lanes / Parts;
  static constexpr int lanes = Lanes;
  static constexpr int columns = Columns;
  static constexpr int summands = Columns == 1 ? Parts : 1;
  using Scalar = S;

  static FROND_INLINE int row() { return lane_id() % Lanes / Parts; }
  // Whether this lane reads and writes its row.
  static FROND_INLINE bool is_owner() { return summands == 1 || strip_part() == 0; }

  // Starts to load this lane's entries, if the row is `wanted`.
  FROND_INLINE void fetch(bool wanted, const S* row, int width) {
    for_each(width, [&](int c, int column, bool used) {
      Access entries;
      memcpy(&entries, at_ + c, sizeof(Access));
      read_if<Read::latest>(wanted && used, reinterpret_cast<const Access*>(row + column), entries);
      memcpy(at_ + c, &entries, sizeof(Access));
    });
  }
  [[nodiscard]] FROND_INLINE bool known() const {
    bool known = true;
#pragma unroll
    for (const S entry : at_) known &= is_known(entry);
    return known;
  }
  FROND_INLINE void add(S factor, const Strip& other) {
#pragma unroll
    for (int c = 0; c < count; ++c) at_[c] += factor * other.at_[c];
  }
  FROND_INLINE S& part() {
    return at_[0];
  }
  FROND_INLINE void add(S part) {
    at_[0] += part;
  }
  FROND_INLINE void add(const Strip& other) {
#pragma unroll
    for (int c = 0; c < count; ++c) at_[c] += other.at_[c];
  }
  // Returns how many entries this lane wrote.
  FROND_INLINE unsigned publish(S* row, int width) const {
    unsigned written = 0;
    for_each(width, [&](int c, int column, bool used) {
      if (!used) return;
      publish_entries<packed>(row + column, at_ + c);
      written += packed;
    });
    return written;
  }
  static FROND_INLINE void forget(S* row, int width) {
    Access entries;
    memset(&entries, 0xff, sizeof(Access));
    for_each(width, [&](int /*c*/, int column, bool used) {
      if (used) *reinterpret_cast<Access*>(row + column) = entries;
    });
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
  // The same for this strip and another, with eight columns and eight rows. The factors are this
  // lane's for each strip, in the first four columns and then in the last.
  FROND_INLINE void multiply_add(Strip& other, const S (&factors)[4], const S* rows, int width) {
    rows += strip_part() * pitch + strip_row();
#pragma unroll
    for (int c = 0; c < count; c += 2) {
      if (c == 0 || 4 * c < width) {
        double_product(at_[c], at_[c + 1], other.at_[c], other.at_[c + 1], factors, rows[4 * c],
                       rows[4 * pitch + 4 * c]);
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
    for (int c = 0; c < count; c += packed)
      visit(c, Columns == 1 ? 0 : 4 * c + packed * strip_part(), c < 2 || 4 * c < width);
  }
  static FROND_INLINE int shared_place(int c) {
    return row() * pitch + (Columns == 1 ? 0 : 8 * (c / 2) + 2 * strip_part() + c % 2);
  }

  S at_[count] = {};
};

}  // namespace frond::detail::gpu
