// The public view of a plan's assembly tree.
#include <frond/front_tree.hpp>

#include "core/message.hpp"
#include "solver/guard.hpp"
#include "solver/planning/host_split.hpp"
#include "solver/planning/placement.hpp"
#include "symbolic/incomplete/fronts.hpp"
#include "symbolic/tree/tree_part.hpp"

namespace frond {
namespace detail {
namespace {

const Planning& planning_of(const Analysis& analysis) {
  return *data_of(analysis)->planning;
}

// Null if the matrix is in blocks.
const AssemblyTree* sole_tree(const Planning& planning) {
  if (planning.incomplete) return &planning.boundaries->incomplete;
  return planning.plan ? &planning.plan->tree : nullptr;
}

// A front in its own tree.
struct Located {
  const AssemblyTree& tree;
  Index front;
  std::size_t block = 0;  // among the frontal ones
  Index first_front = 0;
  Index first_step = 0;
};

Located locate(std::int64_t front, const FrontTree& all, const Planning& planning) {
  if (front < 0 || front >= all.front_count())
    refuse({"there is no front ", front, " in a tree of ", all.front_count()});
  if (const AssemblyTree* tree = sole_tree(planning)) return {*tree, static_cast<Index>(front)};
  const std::vector<FrontalBlock>& frontal = planning.blocks->frontal;
  const auto block = std::ranges::upper_bound(frontal, front, {}, &FrontalBlock::first_front) - 1;
  return {block->plan->tree, static_cast<Index>(front - block->first_front),
          std::size_t(block - frontal.begin()), block->first_front,
          planning.blocks->first[block->block]};
}

std::vector<Array<Index>> whole_boundaries(const BlockPlan& plan) {
  std::vector<Array<Index>> lists;
  for (const FrontalBlock& block : plan.frontal) {
    for (Index& step : lists.emplace_back(*block.plan->tree.boundary_list))
      step += plan.first[block.block];
  }
  return lists;
}

}  // namespace
}  // namespace detail

FrontTree::FrontTree(const Analysis& analysis) : analysis_(analysis) {
  const detail::Planning& planning = detail::planning_of(analysis);
  if (detail::data_of(analysis.options()).drop_tolerance >= 0)
    detail::refuse({"under a drop tolerance, only `factor` finds the pattern of the factors"});
  if (planning.plan) return;
  detail::WholeBoundaries& whole = *planning.boundaries;
  std::call_once(whole.made, [&] {
    detail::guarded([&] {
      if (planning.blocks) whole.of_block = detail::whole_boundaries(*planning.blocks);
      if (planning.incomplete)
        whole.incomplete = detail::find_fronts(*planning.incomplete->on_host());
    });
  });
}

std::int64_t FrontTree::front_count() const {
  const detail::Planning& planning = detail::planning_of(analysis_);
  if (const detail::AssemblyTree* tree = detail::sole_tree(planning)) return tree->front_count();
  const auto& frontal = planning.blocks->frontal;
  return frontal.empty() ? 0 : frontal.back().first_front + frontal.back().plan->tree.front_count();
}

std::int64_t FrontTree::parent(std::int64_t front) const {
  const detail::Located at = detail::locate(front, *this, detail::planning_of(analysis_));
  const detail::Index parent = at.tree.parent[at.front];
  return parent == detail::none ? -1 : at.first_front + parent;
}

std::int64_t FrontTree::first_pivot(std::int64_t front) const {
  const detail::Located at = detail::locate(front, *this, detail::planning_of(analysis_));
  return at.first_step + at.tree.first[at.front];
}

std::int64_t FrontTree::pivot_count(std::int64_t front) const {
  const detail::Located at = detail::locate(front, *this, detail::planning_of(analysis_));
  return at.tree.own_count(at.front);
}

std::span<const std::int32_t> FrontTree::boundary(std::int64_t front) const {
  const detail::Planning& planning = detail::planning_of(analysis_);
  const detail::Located at = detail::locate(front, *this, planning);
  if (!planning.blocks) return at.tree.boundary(at.front);
  return std::span(planning.boundaries->of_block[at.block])
      .subspan(at.tree.boundary_offsets[at.front], at.tree.boundary_count(at.front));
}

std::span<const std::int32_t> FrontTree::row_permutation() const {
  const detail::Planning& planning = detail::planning_of(analysis_);
  return planning.incomplete ? planning.incomplete->on_host()->row_order : planning.row_order();
}

template <Scalar T>
std::vector<Device> FrontTree::devices() const {
  return detail::guarded([&] {
    if (detail::planning_of(analysis_).incomplete)
      return std::vector(front_count(), analysis_.report<T>().device());
    const Context& context = analysis_.context();
    const detail::Workload work = detail::workload<T>(detail::planning_of(analysis_), context);
    const Device device = predict_placement(*detail::data_of(analysis_), context, work).device;
    if (device != Device::hybrid) return std::vector(front_count(), device);
    const auto threshold = detail::data_of(analysis_.options()).gpu_front_threshold;
    std::vector<Device> devices;
    for (const detail::Workload& part : trees_of(work)) {
      for (const char on_host : members_of(part.plan.tree, {host_roots(part, threshold)}))
        devices.push_back(on_host != 0 ? Device::cpu : Device::gpu);
    }
    return devices;
  });
}

#define FROND_INSTANTIATE(T) template std::vector<Device> FrontTree::devices<T>() const;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
