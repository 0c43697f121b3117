// What a front costs to factor and to solve with: the model that decides which fronts merge.
#pragma once

#include "core/costs.hpp"

namespace frond::detail {

struct FrontCostModel : cost::FrontRates {
  // What merging a front into its parent saves.
  [[nodiscard]] double of_handover(double boundary) const {
    return per_front + per_row * boundary + per_contribution * boundary * boundary / 2;
  }
  // Eliminating `own` columns with `below` more rows.
  [[nodiscard]] double of_columns(double own, double below) const {
    const double flops = own * (own * own / 3 + below * (own + below));
    return per_factor_entry * own * (own / 2 + below) + per_flop * flops;
  }

  // LU has two triangles to a front.
  [[nodiscard]] FrontCostModel for_lu() const {
    return {{per_front, per_row, 2 * per_contribution, 2 * per_factor_entry, 2 * per_flop}};
  }
};

inline constexpr FrontCostModel host_front_cost{cost::merging_for_a_core};
inline constexpr FrontCostModel gpu_front_cost{cost::merging_for_a_gpu};

}  // namespace frond::detail
