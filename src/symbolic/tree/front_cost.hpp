// What a front costs to factor and to solve with: the model that decides which fronts merge.
#pragma once

#include <algorithm>

#include "core/costs.hpp"

namespace frond::detail {

struct FrontCostModel : cost::FrontRates {
  // What merging a front into its parent saves.
  [[nodiscard]] constexpr double of_handover(double boundary) const {
    return per_front + per_row * boundary + per_contribution * boundary * boundary / 2;
  }
  // Eliminating `own` columns with `below` more rows.
  [[nodiscard]] constexpr double of_columns(double own, double below) const {
    const double flops = own * (own * own / 3 + below * (own + below));
    return per_factor_entry * own * (own / 2 + below) + per_flop * flops;
  }

  // LU has two triangles to a front.
  [[nodiscard]] FrontCostModel for_lu() const {
    return {{per_front, per_row, 2 * per_contribution, 2 * per_factor_entry, 2 * per_flop}};
  }
};

inline constexpr FrontCostModel host_front_cost{cost::merging_for_a_core};

// Zeros in large factors cost memory too, so there an entry counts for up to 3.5 times as much. On
// poisson2d:2000 that saves a seventh of the peak, and the factorization is no slower.
inline FrontCostModel gpu_front_cost(double factor_entries) {
  FrontCostModel model{cost::merging_for_a_gpu};
  model.per_factor_entry *= 1 + std::min(2.5, factor_entries / (1 << 25));
  return model;
}

// Wider fronts become chains on a GPU (chains.hpp). On poisson3d:110, half of this saved no more
// memory, and each halving cost 1% of the time.
inline constexpr int widest_gpu_front = 4096;

}  // namespace frond::detail
