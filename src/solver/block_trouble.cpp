// When LU departs from the blocks of its triangular form, and when it goes back to them.
#include <algorithm>

#include "solver/exact_solver.hpp"
#include "symbolic/blocks/transversal.hpp"
#include "symbolic/blocks/triangular_form.hpp"

namespace frond::detail {
namespace {

// Other values may not need a departure. The blocks are tried first if it costs so many times more.
constexpr double costly_departure = 4;

}  // namespace

// The couplings between singular blocks can make up for null pivots, so such blocks must be
// factored as one. Returns whether there were any. Each join merges some blocks, so this ends.
template <class T>
bool ExactSolver<T>::join_singular_blocks(Method method) {
  const std::vector<NullPivot>& pivots = system_->summary.null_pivots;
  if (!planning().has_couplings() || pivots.size() < 2 || !system_->complete()) return false;
  std::vector<Index> columns(pivots.size());
  std::ranges::transform(pivots, columns.begin(), &NullPivot::column);
  const Array<Index> linked = linked_null_columns(*planning().blocks, input().pattern->by_row,
                                                  system_->matrix.magnitudes(), columns);
  if (linked.empty()) return false;
  std::vector<Index>& joined = departure_.joined;
  joined.insert(joined.end(), linked.begin(), linked.end());
  std::ranges::sort(joined);
  joined.erase(std::unique(joined.begin(), joined.end()), joined.end());
  if (!departure_.from) departure_.from = plans_[plan_index_];
  ++call_.attempts_left;
  renew_plan(method, strictness_ > 0);
  return true;
}

// For an overflow, which may come of couplings that the scales do not heed. Returns whether there
// is a new plan to try.
template <class T>
bool ExactSolver<T>::leave_blocks(Method method) {
  if (!planning().has_couplings() || departure_.caution != Caution::none) return false;
  departure_.caution = Caution::unless_ruinous;
  if (!departure_.from) departure_.from = plans_[plan_index_];
  ++call_.attempts_left;
  renew_plan(method, strictness_ > 0);
  return true;
}

// For null pivots that may have underflowed. Pivots taken among the couplings of a chain of regular
// blocks leave a last one as small as the inverse is large, so only the blocks can tell the rank.
// Returns whether there is a new plan to try.
template <class T>
bool ExactSolver<T>::turn_to_blocks(Method method) {
  const Settings& fixed = fixed_settings();
  if (method != Method::lu || planning().has_couplings() || input().symmetric() || wants_blocks_ ||
      departure_.from || departure_.caution != Caution::none ||
      fixed.block_triangular != Use::automatic || is_prescribed(fixed.ordering) || !may_try_again())
    return false;
  const Transversal matched = find_transversal(*input().pattern);
  if (!matched.complete ||
      find_triangular_form(input().pattern->by_row, matched.row_of_column).block_count == 1)
    return false;
  wants_blocks_ = true;
  renew_plan(method, strictness_ > 0);
  return true;
}

template <class T>
void ExactSolver<T>::return_to_blocks() {
  if (!departure_.from || departure_.caution == Caution::at_any_cost) return;
  const auto seconds = [&](const Planning& planning) {
    return factor_seconds(workload<T>(planning, this->context()), this->device());
  };
  if (seconds(*plans_[general_plan]) < costly_departure * seconds(*departure_.from) &&
      remedies_.widenings == 0) {
    return;
  }
  plans_[general_plan] = std::exchange(departure_, {}).from;
  remedies_ = {};
  rank_guess_.reset();
}

#define FROND_INSTANTIATE(T)                                  \
  template bool ExactSolver<T>::join_singular_blocks(Method); \
  template bool ExactSolver<T>::leave_blocks(Method);         \
  template bool ExactSolver<T>::turn_to_blocks(Method);       \
  template void ExactSolver<T>::return_to_blocks();
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
