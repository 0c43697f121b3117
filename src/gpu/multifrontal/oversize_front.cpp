#include "gpu/multifrontal/oversize_front.hpp"

#include <algorithm>

#include "gpu/multifrontal/front_copies.hpp"
#include "numeric/multifrontal/factors.hpp"

namespace frond::detail::gpu {

template <class T>
OversizeFronts<T>::OversizeFronts(Executor& device, std::shared_ptr<Executor> host,
                                  std::shared_ptr<const Plan> plan, Method method,
                                  const ScaledValues<T>& a, const Pivoting& pivoting)
    : device_(device),
      host_(std::move(host)),
      plan_(std::move(plan)),
      arithmetic_{method, sizeof(T)},
      a_(a),
      pivoting_(pivoting) {
  pivoting_.allowance = Pivoting().allowance;  // the recorder pays for delays
}

template <class T>
ScaledValues<T> OversizeFronts<T>::fetch_input() {
  const Index n = plan_->tree.n();
  const Offset columns = arithmetic_.lu() ? n : 0;
  if (scales_.size() == 0) {
    Index count = 0;
    for (const EntryMap* map : {&*plan_->lower, &*plan_->upper}) {
      if (!map->entry.empty()) count = std::max(count, std::ranges::max(map->entry) + 1);
    }
    values_ = {host_, static_cast<std::size_t>(count)};
    scales_ = {host_, static_cast<std::size_t>(n + columns)};
    device_.copy(values_.data(), a_.values, count);
    device_.copy(scales_.data(), a_.row_scale, n);
    device_.copy(scales_.data() + n, a_.column_scale, columns);
  }
  return {values_.data(), scales_.data(), scales_.data() + columns};
}

template <class T>
bool OversizeFronts<T>::factor(FrontTable& table, Index f) try {
  Front& front = table.fronts[f];
  const Index source = table.tree_index[f];
  TreePart part{{source}};
  std::vector<SquareContribution<T>> squares;
  std::vector<Import<T>> imports;
  for (Index c = front.child_begin; c < front.child_end; ++c) {
    const Front& child = table.fronts[c];
    const SquareContribution<T>& square = squares.emplace_back(host_, child, arithmetic_);
    FrontCopies<T>::export_contribution(device_, child, arithmetic_, square.panels());
    part.cuts.push_back(table.tree_index[c]);
    imports.push_back({child.delayed(), square.for_import()});
  }
  const auto factors = host::make_factors<T>(host_, plan_, arithmetic_.method, part);
  Progress unwatched;
  FactorSummary summary = factors->factor_with(imports, fetch_input(), pivoting_, unwatched);
  if (summary.outcome != FactorSummary::Outcome::complete) {
    summary_ = std::move(summary);
    return false;
  }
  summary_.perturbed_count += summary.perturbed_count;
  squares.clear();

  front.eliminated = factors->shape(source).pivots;
  Array<T> scratch;
  FrontCopies<T>::pack_factor(*factors, source, front, arithmetic_, scratch);
  FrontCopies<T>::pack_contribution(host_, *factors, source, front, arithmetic_);
  return true;
} catch (const Error& error) {
  throw HostError(error);
}

#define FROND_INSTANTIATE(T) template class OversizeFronts<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
