#include "gpu/multifrontal/schedule/grown_fronts.hpp"

#include <algorithm>

#include "core/scan.hpp"

namespace frond::detail::gpu {
namespace {

// The entries in the panels of some fronts, and the rows of the largest.
struct FrontSizes {
  double planned = 0;
  double grown = 0;
  Index most_rows = 0;

  static FrontSizes of(const Front& front) {
    return {static_cast<double>(front.own) * (front.own + front.boundary),
            static_cast<double>(front.summed) * front.size(), front.size()};
  }
  FrontSizes operator+(const FrontSizes& other) const {
    return {planned + other.planned, grown + other.grown, std::max(most_rows, other.most_rows)};
  }
  FrontSizes& operator+=(const FrontSizes& other) { return *this = *this + other; }
};

bool is_cut(const Front& front) {
  return front.own == 0;
}

}  // namespace

GrownFronts::GrownFronts(const FrontTable& table, Method method) {
  const Array<Index> changed = indices_where(table.size(), [&](Index f) {
    const Front& front = table.fronts[f];
    return !is_cut(front) && (front.inherited() > 0 || front.delayed() > 0);
  });
  for (const Index f : changed) {
    const Front& front = table.fronts[f];
    if (front.inherited() > 0) heirs.push_back(f);
    summary.delayed_count += front.delayed();
    count_growth({front.own, front.boundary, front.eliminated, front.size()}, method, summary);
  }
  const auto sizes = sum_over<FrontSizes>(
      table.size(),
      [&](Index f) {
        return is_cut(table.fronts[f]) ? FrontSizes() : FrontSizes::of(table.fronts[f]);
      },
      front_grain);
  summary.largest_front = sizes.most_rows;
  growth = (1 + sizes.grown) / (1 + sizes.planned);
}

bool GrownFronts::fit(const FrontTable& table, DelayBudget budget) const {
  return std::ranges::all_of(heirs, [&](Index f) {
    const Front& front = table.fronts[f];
    return budget.pay(front.own, front.boundary, front.inherited());
  });
}

Array<Index> pivot_counts(const FrontTable& table) {
  return tabulate<Index>(
      table.size(),
      [&](Index f) { return is_cut(table.fronts[f]) ? 0 : table.fronts[f].eliminated; },
      front_grain);
}

}  // namespace frond::detail::gpu
