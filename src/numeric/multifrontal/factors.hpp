// The host's factors of a tree, or of a part of it.
#pragma once

#include <memory>

#include "numeric/dense/kernels/kernels.hpp"
#include "numeric/executor.hpp"
#include "numeric/subtrees.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail::host {

// Outside a team, they open one of as many of the executor's threads as the work is worth.
template <class T>
std::unique_ptr<SubtreeFactors<T>> make_factors(
    const std::shared_ptr<Executor>& executor, const std::shared_ptr<const Plan>& plan,
    Method method, const TreePart& part, InstructionSet instructions = best_instruction_set());

}  // namespace frond::detail::host
