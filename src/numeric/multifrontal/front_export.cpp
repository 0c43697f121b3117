#include "numeric/multifrontal/front_export.hpp"

#include <algorithm>

#include "numeric/dense/front.hpp"

namespace frond::detail::host {
namespace {

// Copies `columns` from the diagonal down, and the positions from their first on.
template <class T>
void copy_out(const Multifrontal<T>& factors, Index f, Range columns, const Panels<T>& out) {
  const StoredFront<T>& front = factors.front(f);
  for (int side = 0; side < side_count(factors.method()); ++side) {
    T* panel = side == 0 ? out.lower : out.upper;
    parallel_for(columns.size(), small_front_rows, [&](Index begin, Index end) {
      for (Index k = begin; k < end; ++k) {
        const Index j = columns.begin + k;
        std::copy_n(front.column(side, j) + j, front.size - j, panel + k * (out.stride + 1));
      }
    });
    Index* positions = side == 0 ? out.rows : out.columns;
    for (Index k = columns.begin; k < front.summed; ++k) {
      *positions++ = front.position(side, k, factors.plan().tree.first[f]);
    }
  }
}

}  // namespace

template <class T>
void view_front(const Multifrontal<T>& factors, Index f, const Panels<T>& out, T* inverse_d) {
  const StoredFront<T>& front = factors.front(f);
  copy_out(factors, f, {0, front.eliminated}, out);
  for (Offset k = 0; k < front.eliminated; ++k) {
    inverse_d[2 * k] = std::exchange(out.lower[k * (out.stride + 1)], T{1});
    inverse_d[2 * k + 1] = front.coupling != nullptr ? front.coupling[k] : T{};
    if (factors.method() == Method::lu) out.upper[k * (out.stride + 1)] = T{1};
  }
}

template <class T>
void export_contribution(const Multifrontal<T>& factors, Index root, const Panels<T>& out) {
  copy_out(factors, root, {factors.front(root).eliminated, factors.front(root).size}, out);
}

#define FROND_INSTANTIATE(T)                                                     \
  template void view_front(const Multifrontal<T>&, Index, const Panels<T>&, T*); \
  template void export_contribution(const Multifrontal<T>&, Index, const Panels<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
