// The public view of a plan's assembly tree.
#include <frond/front_tree.hpp>

#include "core/message.hpp"
#include "solver/guard.hpp"
#include "solver/planning/host_split.hpp"
#include "solver/planning/placement.hpp"
#include "symbolic/tree/tree_part.hpp"

namespace frond {
namespace detail {
namespace {

const Plan& plan_of(const Analysis& analysis) {
  return *data_of(analysis)->planning->plan;
}

const AssemblyTree& tree_with(std::int64_t front, const Analysis& analysis) {
  const AssemblyTree& tree = plan_of(analysis).tree;
  if (front < 0 || front >= tree.front_count()) {
    refuse({"there is no front ", front, " in a tree of ", tree.front_count()});
  }
  return tree;
}

std::vector<Device> hybrid_devices(const Workload& work, Offset threshold) {
  std::vector<Device> devices;
  for (const char on_host : members_of(work.plan.tree, {host_roots(work, threshold)})) {
    devices.push_back(on_host != 0 ? Device::cpu : Device::gpu);
  }
  return devices;
}

}  // namespace
}  // namespace detail

FrontTree::FrontTree(const Analysis& analysis) : analysis_(analysis) {
  if (!detail::data_of(analysis)->planning->plan)
    detail::refuse({"only an exact analysis has fronts"});
}

std::int64_t FrontTree::front_count() const {
  return detail::plan_of(analysis_).tree.front_count();
}

std::int64_t FrontTree::parent(std::int64_t front) const {
  static_assert(detail::none == -1);
  return detail::tree_with(front, analysis_).parent[front];
}

std::int64_t FrontTree::first_pivot(std::int64_t front) const {
  return detail::tree_with(front, analysis_).first[front];
}

std::int64_t FrontTree::pivot_count(std::int64_t front) const {
  return detail::tree_with(front, analysis_).own_count(static_cast<detail::Index>(front));
}

std::span<const std::int32_t> FrontTree::boundary(std::int64_t front) const {
  return detail::tree_with(front, analysis_).boundary(static_cast<detail::Index>(front));
}

std::span<const std::int32_t> FrontTree::row_permutation() const {
  return detail::plan_of(analysis_).row_order;
}

template <Scalar T>
std::vector<Device> FrontTree::devices() const {
  return detail::guarded([&] {
    const detail::Plan& plan = detail::plan_of(analysis_);
    const Context& context = analysis_.context();
    const Device device =
        predict_placement(*detail::data_of(analysis_), context, detail::workload<T>(plan, context))
            .device;
    if (device != Device::hybrid) return std::vector(plan.tree.front_count(), device);
    return detail::hybrid_devices(detail::workload<T>(plan, context),
                                  detail::data_of(analysis_.options()).gpu_front_threshold);
  });
}

#define FROND_INSTANTIATE(T) template std::vector<Device> FrontTree::devices<T>() const;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
