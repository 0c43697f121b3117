// The factorization of a large front, by blocks of columns and on all idle threads, with
// a-posteriori threshold pivoting (Duff, Hogg and Lopez, 2020).
#pragma once

#include <cstddef>

#include "core/tasks.hpp"
#include "numeric/dense/blas/route.hpp"
#include "numeric/dense/pivot_search.hpp"

namespace frond::detail::host {

std::size_t blocked_scratch_bytes(Method method, Index size, Index summed,
                                  std::size_t scalar_bytes);

// As `search_pivots`, for a front with no pivots yet. The columns before `first_candidate` are
// tried last. `stepped` is called after each block, and may throw.
template <class T>
Outcome factor_blocked(const Kernels<T>& kernels, const Pivoting& pivoting, Leftovers leftovers,
                       Index first_candidate, Front<T>& front, T* scratch, Callback<> stepped,
                       BlasUse blas_use = requested_blas_use());

}  // namespace frond::detail::host
