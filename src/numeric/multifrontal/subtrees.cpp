// Turns the host's L D U, with unit triangles, into the forms that the device keeps.
#include "numeric/subtrees.hpp"

#include <algorithm>
#include <cmath>

#include "numeric/dense/front.hpp"
#include "numeric/multifrontal/multifrontal.hpp"

namespace frond::detail {
namespace host {
namespace {

template <class T>
class HostSubtrees final : public SubtreeFactors<T> {
 public:
  HostSubtrees(std::shared_ptr<Executor> executor, std::shared_ptr<const Plan> plan, Method method,
               std::span<const Index> roots)
      : factors_(std::move(executor), std::move(plan), method, roots, best_instruction_set()),
        roots_(roots.begin(), roots.end()) {}

  FactorSummary factor(const ScaledValues<T>& a, const Pivoting& pivoting) override {
    Progress unwatched;
    return factors_.factor(a, pivoting, unwatched);
  }

  [[nodiscard]] FrontShape shape(Index f) const override {
    return {factors_.front(f).summed, factors_.front(f).eliminated};
  }

  void export_front(Index f, const FrontPanels<T>& out) const override {
    const StoredFront<T>& front = factors_.front(f);
    const int sides = side_count(factors_.method());
    for (Index k = 0; k < front.eliminated; ++k) export_pivot(front, k, out);
    const bool root = front.delayed() > 0 && std::ranges::binary_search(roots_, f);
    for (int side = 0; side < sides; ++side) {
      for (Index k = front.eliminated; root && k < front.summed; ++k) {
        std::copy_n(front.column(side, k) + k, front.size - k,
                    (side == 0 ? out.lower : out.upper) + k * out.stride + k);
      }
      Index* positions = side == 0 ? out.rows : out.columns;
      for (Index k = 0; positions != nullptr && k < front.summed; ++k) {
        positions[k] = front.position(side, k, factors_.plan().tree.first[f]);
      }
    }
  }

  void export_contribution(Index root, Index j, T* lower, T* upper) const override {
    const StoredFront<T>& front = factors_.front(root);
    const Index k = front.summed + j;
    std::copy_n(front.column(0, k) + k, front.size - k, lower);
    if (factors_.method() != Method::lu) return;
    std::copy_n(front.column(1, k) + k, front.size - k, upper);
    upper[0] = lower[0];
  }

 private:
  void export_pivot(const StoredFront<T>& front, Index k, const FrontPanels<T>& out) const {
    const auto write = [&](int side, T* panel, T diagonal, auto factor) {
      const T* from = front.column(side, k);
      T* to = panel + k * out.stride;
      to[k] = diagonal;
      for (Index i = k + 1; i < front.size; ++i) to[i] = from[i] * factor;
    };
    const T inverse = front.column(0, k)[k];
    if (factors_.method() == Method::cholesky) {
      const Real<T> root = std::sqrt(std::real(inverse));
      return write(0, out.lower, root, 1 / root);
    }
    const T coupling = front.coupling != nullptr ? front.coupling[k] : T{};
    const bool second = front.coupling != nullptr && k > 0 && front.coupling[k - 1] != T{};
    const bool null = inverse == T{} && coupling == T{} && !second;
    write(0, out.lower, null ? T{} : T{1}, Real<T>{1});
    if (factors_.method() == Method::lu) {
      write(1, out.upper, inverse, null ? T{} : T{1} / inverse);
    } else {
      out.inverse_d[2 * k] = inverse;
      out.inverse_d[2 * k + 1] = coupling;
    }
  }

  Multifrontal<T> factors_;
  Array<Index> roots_;
};

}  // namespace
}  // namespace host

template <class T>
std::unique_ptr<SubtreeFactors<T>> make_subtree_factors(std::shared_ptr<Executor> host,
                                                        std::shared_ptr<const Plan> plan,
                                                        Method method,
                                                        std::span<const Index> roots) {
  return std::make_unique<host::HostSubtrees<T>>(std::move(host), std::move(plan), method, roots);
}

#define FROND_INSTANTIATE(T)                                        \
  template std::unique_ptr<SubtreeFactors<T>> make_subtree_factors( \
      std::shared_ptr<Executor>, std::shared_ptr<const Plan>, Method, std::span<const Index>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
