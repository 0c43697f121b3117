// The host gains from blocks wherever they are safe. They are not where a singular pattern has had
// rows moved, since in its rectangular parts only the values can tell good pivots. A GPU's solves
// must follow their chain, which a dissection of the whole would cut. So in those cases the
// whole is ordered first, and blocks replace it only if it would fill.
#include "numeric/blocks/block_planner.hpp"

#include <optional>

#include "core/input_pattern.hpp"
#include "core/scan.hpp"
#include "numeric/blocks/elimination_time.hpp"
#include "numeric/blocks/part_progress.hpp"
#include "numeric/matching/weights.hpp"
#include "numeric/replanner.hpp"
#include "symbolic/blocks/arrangement.hpp"
#include "symbolic/blocks/transversal.hpp"

namespace frond::detail {
namespace {

// The host eliminates a block of up to so many rows in the order that it has.
constexpr Index largest_unordered_block = 16;

// A row of a joined triangle gets room for so many null columns at first, and time for them all. If
// that is not enough, the block is matched and ordered like any other.
constexpr Offset likely_null_columns = 8;

// Factors of the whole are worth comparing with blocks if they are so many times the matrix.
constexpr Offset doubtful_fill = 8;
// Blocks that are not safe must also spare so many entries, or about a second on a core.
constexpr Offset ruinous_nnz = 5'000'000;
// So many times the time of planning is plainly more, and so many times less is plainly less.
constexpr double clear_gain = 4;
// Up to so many rows, the rest of an analysis is mostly serial too.
constexpr Index rows_searched_at_once = 65536;

// Whether most entries off the diagonal have one opposite, by an even sample.
bool is_mostly_symmetric(const Pattern& a) {
  constexpr Offset samples = 1009;
  Index paired = 0;
  Index lone = 0;
  for (Offset k = 0; k < samples && a.nnz() > 0; ++k) {
    const auto entry = static_cast<Index>(k * a.nnz() / samples);
    const Index row = row_of_entry(a, entry);
    if (a.columns[entry] != row) ++(a.find(a.columns[entry], row) == none ? lone : paired);
  }
  return paired > lone;
}

// The triangular form as it was before singular blocks were joined.
struct Unjoined {
  Array<Index> row_of_column;
  TriangularForm form;
  Offset null_count = 0;  // of the pivots for whose sake they were
};

struct Arrangement {
  BlockPlan plan;
  bool safe;
  Unjoined unjoined = {};  // empty unless a joined block may keep its order
};

class BlockPlanner {
 public:
  BlockPlanner(const Pattern& by_row, std::span<const double> magnitudes,
               const PlanRequest& request, Arrangement arranged)
      : by_row_(by_row),
        magnitudes_(magnitudes),
        request_(request),
        plan_(std::make_shared<BlockPlan>(std::move(arranged.plan))),
        unjoined_(std::move(arranged.unjoined)) {
    request_.earlier = nullptr;
    request_.device = nullptr;
    // A block that left the GPU would take all the others with it.
    if (request.ordering.for_gpu && request.fronts == FrontChoice::by_cost)
      request_.fronts = FrontChoice::unless_ruinous;
  }

  PlannedPattern run(Progress& progress) && {
    BlockPlan& plan = *plan_;
    const Ordering asked = request_.ordering.method;
    plan.ordering = asked == Ordering::automatic ? Ordering::natural : asked;
    const std::vector<FrontalBlock> large = std::exchange(plan.frontal, {});
    if (!large.empty()) position_ = inverse_permutation(plan.column_order);
    for (const FrontalBlock& block : large) {
      Progress part = part_of(progress, 1.0 * plan.positions(block.block).size() / plan.n());
      if (!keep_triangular_order(block.block)) plan_block(block.block, part);
    }
    if (!scales_.rows.empty()) scale_the_other_blocks();
    plan.factor_nnz += plan.scalar.nnz() + plan.coupling_nnz;
    plan.factor_flops += plan.scalar.flops;
    return {nullptr, std::move(plan_), std::move(scales_), lineage_};
  }

 private:
  // Small blocks that were joined are still a triangle. Taken in that order, one row at a time,
  // they fill only in the columns of null pivots, whereas an ordering would see a graph full of
  // cycles. Returns whether the block is of that kind.
  bool keep_triangular_order(Index block) {
    const Array<Index>& part_of_column = unjoined_.form.block_of_column;
    if (part_of_column.empty()) return false;
    BlockPlan& plan = *plan_;
    const Range own = plan.positions(block);
    Array<Index> columns(plan.column_order.begin() + own.begin,
                         plan.column_order.begin() + own.end);
    std::ranges::stable_sort(columns, {}, [&](Index j) { return part_of_column[j]; });
    for (Index k = largest_unordered_block; k < own.size(); ++k) {
      if (part_of_column[columns[k]] == part_of_column[columns[k - largest_unordered_block]])
        return false;
    }
    Offset entries = 0;
    for (Index k = 0; k < own.size(); ++k) {
      plan.column_order[own.begin + k] = columns[k];
      const Index row = plan.row_order[own.begin + k] = unjoined_.row_of_column[columns[k]];
      entries += std::ranges::count_if(by_row_.row(row),
                                       [&](Index j) { return position_[j] >= own.begin; });
    }
    const Offset nulls = unjoined_.null_count;
    plan.scalar += {own.size(), entries, std::min(nulls, likely_null_columns) * own.size(),
                    2.0 * static_cast<double>(nulls) * static_cast<double>(entries)};
    plan.has_large_scalar_block = true;
    plan.suits_gpu = false;
    return true;
  }

  void plan_block(Index block, Progress& progress) {
    BlockPlan& plan = *plan_;
    const Range own = plan.positions(block);
    const Submatrix part = cut_block(by_row_, plan, position_, block);
    const Array<double> magnitudes =
        tabulate<double>(magnitudes_.empty() ? 0 : part.pattern.by_row.nnz(),
                         [&](Index k) { return magnitudes_[part.entry[k]]; });
    const PlannedPattern planned = plan_part(part.pattern, magnitudes, own, progress);
    adopt_scales(planned.scales, own);
    const auto adopt = [&](auto& inner) {
      reorder(plan.row_order, own, inner.row_order);
      reorder(plan.column_order, own, inner.column_order);
      if (own.size() > std::exchange(largest_, std::max(largest_, own.size())))
        plan.ordering = inner.ordering;
    };
    if (planned.blocks) {
      adopt(*planned.blocks);
      plan.scalar += planned.blocks->scalar;
      plan.has_large_scalar_block = true;
      plan.suits_gpu = false;
      return;
    }
    Plan& fronts = *planned.plan;
    adopt(fronts);
    for (Array<Index>* entries : {&fronts.lower.edit().entry, &fronts.upper.edit().entry}) {
      for_each_index(static_cast<Index>(entries->size()), item_grain,
                     [&](Index k) { (*entries)[k] = part.entry[(*entries)[k]]; });
    }
    plan.frontal.push_back({block, planned.plan, front_count_});
    front_count_ += fronts.tree.front_count();
    plan.factor_nnz += fronts.factor_nnz;
    plan.factor_flops += fronts.factor_flops;
  }

  PlannedPattern plan_part(const TwoWayPattern& part, std::span<const double> magnitudes, Range own,
                           Progress& progress) {
    if (request_.precedent == nullptr) return make_plan(part, magnitudes, request_, progress);
    Precedent precedent = *request_.precedent;
    const Array<Index> earlier_column = tabulate<Index>(own.size(), [&](Index k) {
      return precedent.column_before(plan_->column_order[own.begin + k]);
    });
    precedent.earlier_column = earlier_column;
    PlanRequest request = request_;
    request.precedent = &precedent;
    PlannedPattern planned = make_plan(part, magnitudes, request, progress);
    lineage_.kept += planned.lineage.kept * own.size() / plan_->n();
    lineage_.wear = std::max(lineage_.wear, planned.lineage.wear);
    return planned;
  }

  // Moves a block's own order into that of the whole, which leaves it the identity.
  static void reorder(Array<Index>& whole, Range own, Array<Index>& inner) {
    for_each_index(own.size(), item_grain,
                   [&](Index k) { inner[k] = whole[own.begin + inner[k]]; });
    for_each_index(own.size(), item_grain,
                   [&](Index k) { whole[own.begin + k] = std::exchange(inner[k], k); });
  }

  void adopt_scales(const MatchingScales& inner, Range own) {
    if (inner.rows.empty()) return;
    if (scales_.rows.empty()) scales_ = {filled(plan_->n(), 0.0), filled(plan_->n(), 1.0)};
    for_each_index(own.size(), item_grain, [&](Index k) {
      scales_.rows[plan_->row_order[own.begin + k]] = inner.rows[k];
      scales_.columns[plan_->column_order[own.begin + k]] = inner.columns[k];
    });
  }

  // Scales are given up altogether if some rows are far from 1 under them. So the rows that no
  // matching has scaled are brought near 1 within their blocks.
  void scale_the_other_blocks() {
    const Array<Index> block_of = blocks_of(*plan_, plan_->column_order);
    const Array<Index> block_of_row = blocks_of(*plan_, plan_->row_order);
    for_each_index(plan_->n(), row_grain, [&](Index row) {
      if (scales_.rows[row] != 0) return;
      double largest = 0;
      for (Index e = by_row_.offsets[row]; e < by_row_.offsets[row + 1]; ++e) {
        if (block_of[by_row_.columns[e]] == block_of_row[row])
          largest = std::max(largest, std::abs(magnitudes_[e]));
      }
      scales_.rows[row] = largest > 0 ? scale_of(weight_of(largest)) : 1;
    });
  }

  const Pattern& by_row_;
  std::span<const double> magnitudes_;
  PlanRequest request_;
  std::shared_ptr<BlockPlan> plan_;
  Unjoined unjoined_;
  Array<Index> position_;  // of each column, before the large blocks are ordered
  MatchingScales scales_;
  Lineage lineage_;
  Index largest_ = 0;
  Index front_count_ = 0;
};

bool has_small_blocks(const TriangularForm& form) {
  Array<Index> sizes(form.block_count, 0);
  for (const Index block : form.block_of_column) ++sizes[block];
  return form.block_count > 1 && std::ranges::max(sizes) <= largest_unordered_block;
}

// Returns nothing if there is but one block, or if the rows may not be matched.
std::optional<Arrangement> arrange(const TwoWayPattern& pattern, const PlanRequest& request,
                                   std::span<const Index> joined) {
  Transversal transversal = find_transversal(pattern);
  // Moving the rows of a triangle that lacks some of its diagonal would only tie it into cycles.
  if (!transversal.complete && !transversal.diagonal && !request.ordering.for_gpu) {
    Array<Index> identity = tabulate<Index>(pattern.n(), std::identity());
    if (has_small_blocks(find_triangular_form(pattern.by_row, identity)))
      transversal = {std::move(identity), false, true};
  }
  if (request.matching == Matching::none && !transversal.diagonal) return std::nullopt;
  const TriangularForm form = find_triangular_form(pattern.by_row, transversal.row_of_column,
                                                   joined, transversal.singletons);
  const bool for_gpu = request.ordering.for_gpu;
  const bool may_keep_order =
      !joined.empty() && !for_gpu && request.matching != Matching::weighted &&
      request.ordering.method == Ordering::automatic &&
      (request.fronts == FrontChoice::by_cost || request.fronts == FrontChoice::never);
  if (form.block_count <= 1 && !may_keep_order) return std::nullopt;
  Arrangement arranged{
      arrange_blocks(pattern.by_row, transversal.row_of_column, form,
                     for_gpu ? largest_device_block : largest_unordered_block, for_gpu),
      transversal.complete || transversal.diagonal};
  if (may_keep_order)
    arranged.unjoined = {
        transversal.row_of_column,
        find_triangular_form(pattern.by_row, transversal.row_of_column, {}, transversal.singletons),
        std::ssize(joined)};
  return arranged;
}

}  // namespace

PlannedPattern plan_in_blocks(const TwoWayPattern& pattern, std::span<const double> magnitudes,
                              const PlanRequest& request, const BlockRequest& blocks,
                              Progress& progress) {
  const bool demanded = blocks.use == Use::always && blocks.caution == Caution::none;
  // The blocks of a symmetric pattern with a full diagonal do not touch.
  const bool applies = request.kind == Kind::lu && !is_prescribed(request.ordering.method) &&
                       blocks.use != Use::never && blocks.caution != Caution::at_any_cost &&
                       (demanded || !pattern.symmetric);
  if (!applies) return make_plan(pattern, magnitudes, request, progress);

  // The search for blocks is serial, and a mostly symmetric pattern seldom repays it.
  const bool put_off = !demanded &&
                       (request.ordering.for_gpu || pattern.n() > rows_searched_at_once) &&
                       is_mostly_symmetric(pattern.by_row);
  std::optional<Arrangement> arranged;
  if (!put_off) arranged = arrange(pattern, request, blocks.joined);
  const auto in_blocks = [&] {
    return BlockPlanner(pattern.by_row, magnitudes, request, *std::move(arranged)).run(progress);
  };
  const auto safe = [&] { return arranged->safe && blocks.caution == Caution::none; };
  const double planning_time = time_to_plan(pattern.by_row);
  const bool mostly_small = arranged && 2 * arranged->plan.scalar.pivots > pattern.n();
  const bool short_chain = mostly_small && arranged->plan.frontal.size() <= 1 &&
                           clear_gain * time_beside_fronts(arranged->plan, true) < planning_time;
  if (arranged && (demanded || (safe() && (!request.ordering.for_gpu || short_chain))))
    return in_blocks();

  PlannedPattern by_blocks;
  PlanRequest as_one = request;
  if (!put_off) as_one.device = nullptr;  // the host knows what to do with a lopsided pattern
  as_one.accepts_fronts = [&](Offset factor_nnz, double time) {
    if (factor_nnz < doubtful_fill * pattern.by_row.nnz() ||
        (!mostly_small && time < clear_gain * planning_time))
      return true;
    if (put_off) arranged = arrange(pattern, request, blocks.joined);
    if (!arranged || (!safe() && factor_nnz < ruinous_nnz)) return true;
    by_blocks = in_blocks();
    return time < 2 * time_in_blocks(*by_blocks.blocks, request.ordering);
  };
  PlannedPattern whole = make_plan(pattern, magnitudes, as_one, progress);
  return whole.plan || whole.blocks ? std::move(whole) : std::move(by_blocks);
}

}  // namespace frond::detail
