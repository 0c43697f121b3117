// The device's three sweeps apart, over a part of the tree.
#pragma once

#include <memory>

#include "gpu/multifrontal/substitution.hpp"
#include "numeric/subtrees.hpp"

namespace frond::detail::gpu {

// `members` marks the fronts of `part`, in the tree's numbering. They must have been factored.
template <class T>
std::unique_ptr<Sweeps<T>> make_sweeps(const std::shared_ptr<Executor>& device,
                                       const Substitution<T>& substitution,
                                       const AssemblyTree& tree, const FrontTable& table,
                                       const TreePart& part, std::span<const char> members);

}  // namespace frond::detail::gpu
