// The host's measures of each component of a system, as `Backend` describes them.
#pragma once

#include "numeric/backend.hpp"

namespace frond::detail::host {

template <class T>
void doubled_residual(const Csr<T>& a, const RowTest<T>& test, const T* b, const T* x, T* r,
                      Real<T>* sizes, std::span<ComponentNorms> norms);

template <class T>
void largest(Index n, const T* x, Components components, std::span<double> maxima);

}  // namespace frond::detail::host
