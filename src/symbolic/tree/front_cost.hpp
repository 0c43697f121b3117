// What a front costs to factor and to solve with: the model that decides which fronts merge.
#pragma once

#include "core/types.hpp"

namespace frond::detail {

// Nanoseconds, of which only the ratios matter.
struct FrontCostModel {
  double per_front;
  double per_row;           // index work, and gathering and scattering in solves
  double per_contribution;  // an entry written by the child and added by the parent
  double per_factor_entry;  // cleared, stored, and read by the solves
  double per_flop;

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
    return {per_front, per_row, 2 * per_contribution, 2 * per_factor_entry, 2 * per_flop};
  }
};

// Factors of 2.5 in the first three moved the mean time of twelve matrices by 5% at most.
inline constexpr FrontCostModel host_front_cost{250, 8, 0.8, 4, 0.04};
// Set to give the bottom fronts of a mesh 16 to 32 columns, which fills one step of a thread block.
inline constexpr FrontCostModel gpu_front_cost{600, 10, 1.5, 3, 0.006};

}  // namespace frond::detail
