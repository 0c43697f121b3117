// Takahashi's recurrence (numeric/open/inverse.hpp) on one front, with pivots 1 and the rest 2. The
// front takes Z22 from its parent. For each of its panels P, which are L and U^T, it solves
//
//   Y P11 = [I; -P21],   Y = [M; X],
//
// and then, with primes for the second panel,
//
//   Z21 = Z22 X,   Z12 = X'^T Z22,   Z11 = M'^T D^-1 M + X'^T Z21.
//
// Z's rows go with the front's columns, and its columns with the front's rows. A symmetric method
// has one panel, and makes only the lower triangle of Z11 and Z21.
#pragma once

#include "gpu/open/schedule/dense_tasks.hpp"

namespace frond::detail::gpu {

// Each has the stride of the front's panels.
struct InversePlace {
  Address z;  // the whole square
  Address y;  // two panels, or one for Cholesky. Under LDL the second holds D^-1 M
};

struct InverseRules {
  Offset scalar_bytes;
  bool lu;
  bool has_d;
  bool hermitian;
  // Of the inverse. It enters with the right-hand side of Y, and so changes every rounding error.
  double multiple;

  [[nodiscard]] constexpr Offset z_bytes(const Front& front) const {
    return round_up(Offset{front.stride} * front.size() * scalar_bytes, 128);
  }
  [[nodiscard]] constexpr Offset y_bytes(const Front& front) const {
    return round_up(Offset{front.stride} * front.eliminated * scalar_bytes, 128) *
           (lu || has_d ? 2 : 1);
  }
};

struct FrontInverse {
  // One thread block does all the work on a front of up to so many rows.
  static constexpr Index most_small_rows = 2 * tile_size;
  // The last of the products needs the others.
  static constexpr int product_count = 4;

  const Front& front;
  InversePlace place;
  const InverseRules& rules;

  [[nodiscard]] constexpr Operand matrix(Address data) const {
    return Operand::by_columns(data, front.stride, rules.scalar_bytes);
  }
  [[nodiscard]] constexpr Operand y(int half) const {
    return matrix(place.y + half * rules.y_bytes(front) / 2);
  }
  [[nodiscard]] constexpr Operand panel(int half) const {
    return matrix(half == 0 ? front.lower : front.upper);
  }

  // From the last column to the first.
  [[nodiscard]] constexpr SolveTask solve(int half) const {
    const Index p = front.eliminated;
    return {.rows = front.size(),
            .width = p,
            .x = y(half).backwards(p),
            .t = panel(half).transposed().upside_down(p).backwards(p),
            .triangular = true};
  }

  [[nodiscard]] constexpr DivideTask divide() const {
    return {.rows = front.eliminated,
            .width = rules.has_d ? front.eliminated : 0,
            .x = y(0).transposed(),
            .y = y(1).transposed(),
            .inverse_d = front.inverse_d,
            .hermitian = rules.hermitian};
  }

  [[nodiscard]] constexpr ProductTask product(int k) const {
    const Index p = front.eliminated;
    const Index t = front.size() - p;
    const Operand z = matrix(place.z);
    const Operand left = y(rules.lu ? 1 : 0).transposed();
    ProductTask task{.rows = p,
                     .columns = p,
                     .depth = t,
                     .c = z,
                     .a = left.from(0, p),
                     .b = z.from(p, 0).transposed(),
                     .alpha = 1 / rules.multiple,
                     .conjugate_a = rules.hermitian && k != 0,
                     .overwrite = k < 3,
                     .lower = !rules.lu && k >= 2};
    if (k == 0) {
      task.rows = t;
      task.c = z.from(p, 0);
      task.a = z.from(p, p);
      task.b = y(0).from(p, 0).transposed();
    } else if (k == 1) {
      task.columns = rules.lu ? t : 0;
      task.c = z.from(0, p);
      task.b = z.from(p, p).transposed();
    } else if (k == 2) {
      task.depth = p;
      task.a = left;
      task.b = y(rules.has_d ? 1 : 0).transposed();
      task.triangular = true;
    } else if (t == 0) {
      task.rows = 0;
    }
    return task;
  }
};

}  // namespace frond::detail::gpu
