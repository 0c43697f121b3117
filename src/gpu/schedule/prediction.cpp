#include "gpu/schedule/prediction.hpp"

namespace frond::detail::gpu {

std::size_t predict_device_bytes(const Plan& plan, Method method, std::size_t scalar_bytes) {
  const AssemblyTree& tree = plan.tree;
  std::size_t entries = 0;
  for (Index f = 0; f < tree.front_count(); ++f) {
    entries += std::size_t(tree.own_count(f)) * (tree.own_count(f) + tree.boundary_count(f));
  }
  return entries * scalar_bytes * (method == Method::lu ? 2 : 1);
}

}  // namespace frond::detail::gpu
