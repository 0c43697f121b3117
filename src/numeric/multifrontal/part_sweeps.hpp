// The host's three sweeps apart, over a part of the tree.
#pragma once

#include <memory>

#include "numeric/multifrontal/multifrontal.hpp"

namespace frond::detail::host {

template <class T>
std::unique_ptr<Sweeps<T>> make_sweeps(const Multifrontal<T>& factors, const TreePart& part,
                                       int threads);

}  // namespace frond::detail::host
