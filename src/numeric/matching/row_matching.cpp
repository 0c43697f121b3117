#include "numeric/matching/row_matching.hpp"

#include "core/scan.hpp"
#include "numeric/matching/mild_levels.hpp"
#include "numeric/matching/mirrors.hpp"
#include "numeric/matching/weights.hpp"

namespace frond::detail {
namespace {

// Diagonal entries count as so many factors of two larger than they are, since a row that moves
// makes the pattern less symmetric, and the fronts larger.
constexpr int diagonal_favour = 1;
// A symmetric pattern has the most to lose. On a cavity flow at a viscosity of 1e-4, this much
// divides the flops by 4 and spares the stricter pivoting. More changed little.
constexpr int symmetric_diagonal_favour = 3;

// For mild scales. On public matrices, twice as much delayed three times as many pivots or more,
// and spared no more of them a step of refinement.
constexpr Level allowance = 3 * octave;

// `entry_of` is empty if the lines are rows.
bool diagonal_leads_lines(const Pattern& lines, std::span<const Index> entry_of,
                          std::span<const double> magnitudes) {
  const auto magnitude = [&](Index e) {
    return std::abs(magnitudes[entry_of.empty() ? e : entry_of[e]]);
  };
  return holds_for_all(lines.n(), row_grain, [&](Index i) {
    const Index diagonal = lines.find(i, i);
    if (diagonal == none || magnitudes.empty()) return diagonal != none;
    const double bound = magnitude(diagonal) * leading_ratio;
    for (Index e = lines.offsets[i]; e < lines.offsets[i + 1]; ++e) {
      if (magnitude(e) > bound) return false;
    }
    return bound > 0;
  });
}

// Swapping each constraint of a saddle point with one of its variables thickens every separator,
// which triples the flops of a flow problem. So where two rows trade places and one has a strong
// diagonal entry, both stay, and the other depends on it as it would in LDL^T.
PivotConstraints undo_swaps(const Pattern& a, std::span<const Weight> weights,
                            Assignment& assignment) {
  const Index n = a.n();
  const auto slack = [&](Index i, Index e) {
    if (e == none || weights[e] == no_weight) return endless_slack;
    return assignment.row_level[i] + assignment.column_level[a.columns[e]] - weights[e];
  };
  const auto strong = [&](Index i) { return slack(i, a.find(i, i)) <= strong_slack; };
  Array<Index>& rows = assignment.row_of_column;
  const auto undone_mate = [&](Index j) {
    const Index i = rows[j];
    return i != none && i != j && rows[i] == j && (strong(i) || strong(j)) ? i : none;
  };
  PivotConstraints constraints;
  const Array<Index>& mate = constraints.mate = tabulate<Index>(n, undone_mate, row_grain);
  const Array<Role>& role = constraints.role = tabulate<Role>(n, [&](Index j) {
    if (mate[j] != none) rows[j] = j;
    return mate[j] == none || strong(j) ? Role::free : Role::dependent;
  });
  if (holds_for_all(n, item_grain, [&](Index j) { return role[j] == Role::free; })) return {};
  constraints.supported = collect_lists(n, [&](Index v, const auto& emit) {
    if (rows[v] != v || role[v] != Role::free || !strong(v)) return;
    for (Index e = a.offsets[v]; e < a.offsets[v + 1]; ++e) {
      const Index u = a.columns[e];
      if (role[u] != Role::dependent || slack(v, e) > 2 * support_slack) continue;
      if (slack(v, e) + slack(u, a.find(u, v)) <= 2 * support_slack) emit(u);
    }
  });
  return constraints;
}

// A column without a row starts a chain, from each index to the column of the row of that index,
// which ends at a row without a column. Joining the two disturbs nothing else.
void match_the_rest(Array<Index>& row_of_column) {
  const auto n = static_cast<Index>(row_of_column.size());
  if (holds_for_all(n, item_grain, [&](Index j) { return row_of_column[j] != none; })) return;
  Array<Index> column_of_row = filled(n, none);
  for_each_index(n, item_grain, [&](Index j) {
    if (row_of_column[j] != none) column_of_row[row_of_column[j]] = j;
  });
  for_each_index(n, item_grain, [&](Index j) {
    if (row_of_column[j] != none) return;
    Index row = j;
    while (column_of_row[row] != none) row = column_of_row[row];
    row_of_column[j] = row;
  });
}

// Rows and columns share the work, so that neither's scales leave the range of a float needlessly.
MatchingScales scales_from(Assignment assignment, std::span<const Weight> taken_off,
                           std::span<const Weight> weights, ScaleFit fit) {
  for_each_index(static_cast<Index>(taken_off.size()), item_grain,
                 [&](Index i) { assignment.row_level[i] += taken_off[i]; });
  const LevelRange rows = range_of(assignment.row_level);
  const LevelRange columns = range_of(assignment.column_level);
  if (fit != ScaleFit::extreme && !moderate(columns, weights)) return {};
  const Level shift = (rows.least + rows.most - columns.least - columns.most) / 4 / octave * octave;
  const auto n = static_cast<Index>(assignment.row_level.size());
  return {
      tabulate<double>(n, [&](Index i) { return scale_of(assignment.row_level[i] - shift); }),
      tabulate<double>(n, [&](Index j) { return scale_of(assignment.column_level[j] + shift); })};
}

}  // namespace

bool diagonal_leads(const TwoWayPattern& pattern, std::span<const double> magnitudes) {
  return diagonal_leads_lines(pattern.by_row, {}, magnitudes) &&
         diagonal_leads_lines(pattern.by_column(), pattern.row_entry, magnitudes);
}

RowMatching match_rows(const TwoWayPattern& pattern, std::span<const double> magnitudes,
                       bool adjustable, ScaleFit fit) {
  const Index n = pattern.n();
  Array<Weight> weights = weigh_entries(pattern.by_row, magnitudes);
  if (!magnitudes.empty()) {
    const int favour = pattern.symmetric ? symmetric_diagonal_favour : diagonal_favour;
    for_each_index(n, row_grain, [&](Index i) {
      const Index e = pattern.by_row.find(i, i);
      if (e != none && weights[e] != no_weight) weights[e] += favour * octave;
    });
  }
  const Array<Weight> taken_off =
      magnitudes.empty() ? Array<Weight>() : mirror_constraints(pattern, weights);
  Assignment assignment = taken_off.empty() ? solve_assignment(pattern, weights)
                                            : solve_nearly_symmetric_assignment(pattern, weights);
  RowMatching matching;
  if (!magnitudes.empty()) {
    matching.scales = fit != ScaleFit::mild
                          ? scales_from(assignment, taken_off, weights, fit)
                          : scales_from(with_mild_levels(pattern, weights, assignment, allowance),
                                        taken_off, weights, fit);
  }
  if (adjustable) matching.constraints = undo_swaps(pattern.by_row, weights, assignment);
  Array<Index>& rows = assignment.row_of_column;
  match_the_rest(rows);
  if (!holds_for_all(n, item_grain, [&](Index j) { return rows[j] == j; })) {
    matching.row_of_column = std::move(rows);
  }
  return matching;
}

}  // namespace frond::detail
