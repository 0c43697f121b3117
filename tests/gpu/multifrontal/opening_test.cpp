// The inverse and the products with a border, as the device makes them from its fronts, against its
// own solves.
#include "gpu/multifrontal/device_factors.hpp"
#include "numeric/open/in_place.hpp"

namespace frond::detail::test {
namespace {

template <class T>
class DeviceFactorsOpened : public DeviceFactors<T> {
 protected:
  // Small fronts that climb; fronts of every size, with delays; and more than two windows of
  // pivots.
  template <class Check>
  void for_each_case(const Check& check) {
    for (const Method method : this->all_methods()) {
      for (const auto& [shape, way] : {std::pair{Shape{10, 8, 1, 1}, Index{0}},
                                       {Shape{4, 4, 3, 12}, recorded},
                                       {Shape{3, 1, 1, 530}, recorded}}) {
        SCOPED_TRACE(testing::Message() << shape << ", method " << int(method));
        this->prepare(shape, method, way);
        const bool weak = method != Method::cholesky && !is_single<T>;
        ASSERT_EQ(this->factor(weak ? Diagonal::weak : Diagonal::dominant, 1).outcome,
                  FactorSummary::Outcome::complete);
        check(dynamic_cast<const OpensInPlace<T>&>(this->device_->factors()));
      }
    }
  }

  [[nodiscard]] std::vector<T> solve(const SparseLines<T>& vectors) const {
    const Offset n = this->pattern_.n();
    std::vector<T> b(n * vectors.count());
    for (Index v = 0; v < vectors.count(); ++v) {
      for (Offset e = vectors.offsets[v]; e < vectors.offsets[v + 1]; ++e)
        b[v * n + vectors.indices[e]] += vectors.values[e];
    }
    return this->device_->apply(Operation::plain, b);
  }

  // With up to three entries each, which may repeat.
  [[nodiscard]] SparseLines<T> random_vectors(Index count) const {
    std::mt19937 random(count);
    SparseLines<T> vectors;
    for (Index v = 0; v < count; ++v) {
      for (Index k = 0; k < v % 4; ++k)
        vectors.add(Index(random() % this->pattern_.n()), random_scalar<T>(random));
      vectors.close_line();
    }
    return vectors;
  }

  // Only the matrices in double precision are ill-conditioned.
  [[nodiscard]] double tolerance() const {
    return is_single<T> ? this->pattern_.n() * this->epsilon : 1e-8;
  }
};

TYPED_TEST_SUITE(DeviceFactorsOpened, Scalars);

TYPED_TEST(DeviceFactorsOpened, TheInverseOnThePattern) {
  using T = TypeParam;
  this->for_each_case([&](const OpensInPlace<T>& factors) {
    const Pattern& pattern = this->pattern_;
    constexpr Index step = 23;
    SparseLines<T> columns;
    for (Index j = 0; j < pattern.n(); j += step) {
      columns.add(j, Real<T>(0.75));
      columns.close_line();
    }
    const std::vector<T> x = this->solve(columns);
    std::vector<T> z(pattern.nnz());
    ASSERT_EQ(factors.invert(pattern, 0.75, z.data()), true);
    std::vector<T> errors;
    for (Index j = 0; j < pattern.n(); j += step) {
      for (const Index i : pattern.row(j))
        errors.push_back(z[pattern.find(i, j)] - x[j / step * pattern.n() + i]);
    }
    EXPECT_LE(largest(errors), this->tolerance() * largest(x));
  });
}

TYPED_TEST(DeviceFactorsOpened, ProductsWithABorder) {
  using T = TypeParam;
  this->for_each_case([&](const OpensInPlace<T>& factors) {
    for (const bool mirrored : {false, true}) {
      if (mirrored && this->method_ == Method::lu) continue;
      Border<T> border{{this->random_vectors(150), this->random_vectors(131)}, mirrored};
      if (mirrored) border.sides[1] = border.sides[0];
      for (T& value : border.sides[1].values) value = host::mirror(this->method_, value);
      const SparseLines<T>& rows = border.sides[1];
      const std::vector<T> x = this->solve(border.sides[0]);
      std::vector<T> left(150 * rows.count());
      for (Offset k = 0; k < std::ssize(left); ++k) {
        const Offset i = k % rows.count();
        for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e)
          left[k] += rows.values[e] * x[k / rows.count() * this->pattern_.n() + rows.indices[e]];
      }
      ASSERT_TRUE(factors.add_products(border, {left.data(), {rows.count(), 1}, -1}));
      EXPECT_LE(largest(left), this->tolerance() * largest(x));
    }
  });
}

}  // namespace
}  // namespace frond::detail::test
