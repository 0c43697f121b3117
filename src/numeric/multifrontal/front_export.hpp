// Copies the host's stored fronts into the panels of numeric/subtrees.hpp.
#pragma once

#include "numeric/multifrontal/multifrontal.hpp"

namespace frond::detail::host {

// As in `SubtreeFactors`.
template <class T>
void view_front(const Multifrontal<T>& factors, Index f, const Panels<T>& out, T* inverse_d);
template <class T>
void export_contribution(const Multifrontal<T>& factors, Index root, const Panels<T>& out);

}  // namespace frond::detail::host
