// What the host exports, multiplied out, must give back the entries that its subtrees hold.
#include "numeric/subtrees.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "numeric/dense/front.hpp"
#include "numeric/multifrontal/problems.hpp"

namespace frond::detail::testing {
namespace {

using host::mirror;

// Subtracts exported fronts from a matrix in the plan's order.
class Remainder {
 public:
  Remainder(const Dense& a, const Plan& plan, Method method, const SubtreeFactors<Complex>& factors)
      : a_(a), plan_(plan), method_(method), factors_(factors), sum_(a.rows(), a.rows()) {}

  void add_subtree(Index f, bool root) {
    for (const Index child : plan_.tree.children(f)) add_subtree(child, false);
    for (Index k = plan_.tree.first[f]; k < plan_.tree.first[f + 1]; ++k) {
      for (Index i = k; i < a_.rows(); ++i) {
        sum_(i, k) += a_(plan_.row_order[i], plan_.column_order[k]);
        if (i > k) sum_(k, i) += a_(plan_.row_order[k], plan_.column_order[i]);
      }
    }
    read(f);
    for (Index k = 0; k < shape_.eliminated;) k += subtract_pivot(k);
    if (root) subtract_contribution(f);
  }

  [[nodiscard]] double largest() const {
    double size = 0;
    for (const Complex x : std::span(sum_.view().data(), a_.rows() * a_.rows())) {
      if (!(std::abs(x) <= size)) size = std::isnan(std::abs(x)) ? INFINITY : std::abs(x);
    }
    return size;
  }

 private:
  void read(Index f) {
    shape_ = factors_.shape(f);
    rows_.resize(shape_.summed);
    rows_.insert(rows_.end(), plan_.tree.boundary(f).begin(), plan_.tree.boundary(f).end());
    columns_ = rows_;
    size_ = static_cast<Index>(rows_.size());
    lower_ = upper_ = Dense(size_, shape_.summed);
    inverse_d_.resize(2 * shape_.summed);
    factors_.export_front(
        f, {&lower_(0, 0), &upper_(0, 0), size_, inverse_d_.data(), rows_.data(), columns_.data()});
    if (method_ != Method::lu) columns_ = rows_;
  }

  // Columns k of the left factor and j of the right, times `weight`.
  void subtract_product(Index k, Index j, Complex weight) {
    for (Index c = j; c < size_; ++c) {
      const Complex right = method_ == Method::lu ? upper_(c, j) : mirror(method_, lower_(c, j));
      for (Index i = k; i < size_; ++i)
        sum_(rows_[i], columns_[c]) -= lower_(i, k) * weight * right;
    }
  }

  // Returns the order of the pivot.
  Index subtract_pivot(Index k) {
    if (lower_(k, k) == 0.0) return 1;
    if (method_ == Method::cholesky || method_ == Method::lu) {
      lower_(k, k) = 1.0 / lower_(k, k);
      if (method_ == Method::lu) upper_(k, k) = 1.0 / upper_(k, k);
      subtract_product(k, k, 1);
      return 1;
    }
    const Complex first = inverse_d_[2 * k];
    const Complex below = inverse_d_[2 * k + 1];
    if (below == 0.0) {
      subtract_product(k, k, 1.0 / first);
      return 1;
    }
    const Complex second = inverse_d_[2 * k + 2];
    const Complex determinant = first * second - below * mirror(method_, below);
    subtract_product(k, k, second / determinant);
    subtract_product(k + 1, k, -below / determinant);
    subtract_product(k, k + 1, -mirror(method_, below) / determinant);
    subtract_product(k + 1, k + 1, first / determinant);
    return 2;
  }

  void subtract_contribution(Index root) {
    std::vector<Complex> lower(size_);
    std::vector<Complex> upper(size_);
    for (Index j = shape_.eliminated; j < size_; ++j) {
      if (j < shape_.summed) {
        std::copy_n(&lower_(0, j), size_, lower.begin());
        std::copy_n(&upper_(0, j), size_, upper.begin());
      } else {
        factors_.export_contribution(root, j - shape_.summed, &lower[j], &upper[j]);
      }
      for (Index i = j; i < size_; ++i) {
        sum_(rows_[i], columns_[j]) -= lower[i];
        if (i == j) continue;
        sum_(rows_[j], columns_[i]) -= method_ == Method::lu ? upper[i] : mirror(method_, lower[i]);
      }
    }
  }

  const Dense& a_;
  const Plan& plan_;
  Method method_;
  const SubtreeFactors<Complex>& factors_;
  Dense sum_;

  FrontShape shape_;
  Index size_ = 0;
  std::vector<Index> rows_;
  std::vector<Index> columns_;
  Dense lower_;
  Dense upper_;
  std::vector<Complex> inverse_d_;
};

TEST(HostSubtrees, ExportsMultiplyBackToTheMatrix) {
  for (const Method method : {Method::cholesky, Method::ldlh, Method::ldlt, Method::lu}) {
    Index delayed_at_roots = 0;
    for (const Index clique : {2, 45}) {
      SCOPED_TRACE(::testing::Message() << "method " << static_cast<int>(method) << ", " << clique);
      const bool pivots = method != Method::cholesky;
      const Dense a = random_matrix(
          {method, true, 450, clique, pivots ? Diagonal::saddle : Diagonal::dominant});
      const Pattern pattern = pattern_of(a);
      const std::shared_ptr<const Plan> plan = plan_for(pattern, method, Ordering::amd);
      const std::span<const Index> roots = plan->tree.children(plan->tree.front_count() - 1);
      ASSERT_FALSE(roots.empty());
      std::vector<Complex> values;
      for (Index i = 0; i < a.rows(); ++i) {
        for (const Index j : pattern.row(i)) values.push_back(a(i, j));
      }
      const std::vector<double> ones(a.rows(), 1);
      const auto factors = make_subtree_factors<Complex>(
          make_host_executor(Context::cpu().with_threads(2)), plan, method, roots);
      factors->factor({values.data(), ones.data(), ones.data()}, {.threshold = 0.5});

      Remainder remainder(a, *plan, method, *factors);
      for (const Index root : roots) {
        remainder.add_subtree(root, true);
        delayed_at_roots += factors->shape(root).summed - factors->shape(root).eliminated;
      }
      EXPECT_LE(remainder.largest(), 1e-11);
    }
    EXPECT_EQ(delayed_at_roots > 0, method != Method::cholesky);
  }
}

}  // namespace
}  // namespace frond::detail::testing
