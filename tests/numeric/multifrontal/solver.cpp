#include "numeric/multifrontal/solver.hpp"

#include <cmath>
#include <random>

#include "numeric/multifrontal/factors.hpp"

namespace frond::detail::testing {
namespace {

template <class T>
class TypedSolver final : public Solver {
 public:
  TypedSolver(const Dense& a, Method method, const SolverSetup& setup)
      : pattern_(pattern_of(a)),
        plan_(plan_for(pattern_, method, setup.ordering)),
        factors_(host::make_factors<T>(
            setup.executor ? setup.executor
                           : make_host_executor(Context::cpu().with_threads(setup.threads)),
            plan_, method, whole_tree(plan_->tree), setup.instructions)) {
    std::mt19937 random(7);
    const auto scale = [&] { return setup.scaled ? Real<T>(1 << random() % 2) / 4 : 1; };
    for (Index i = 0; i < a.rows(); ++i) {
      row_scale_.push_back(scale());
      column_scale_.push_back(method == Method::lu ? scale() : row_scale_.back());
    }
  }

  FactorSummary factor(const Dense& a, const Pivoting& pivoting, Progress& progress) override {
    std::vector<T> values;
    for (Index i = 0; i < a.rows(); ++i) {
      for (const Index j : pattern_.row(i)) values.push_back(narrow(a(i, j)));
    }
    return factors_->factor({values.data(), row_scale_.data(), column_scale_.data()}, pivoting,
                            progress);
  }

  [[nodiscard]] Dense solve(const Dense& b, Operation operation) const override {
    const Offset stride = b.rows() | 1;
    std::vector<T> entries(stride * b.columns());
    const DenseView<T> view(entries.data(), b.rows(), b.columns(), stride);
    for (Index j = 0; j < b.columns(); ++j) {
      for (Index i = 0; i < b.rows(); ++i) view.column(j)[i] = narrow(b(i, j));
    }
    Array<std::byte> scratch(factors_->scratch_bytes(b.columns()), std::byte{0xff});
    factors_->apply(operation, view, view, scratch.data(), nullptr);
    Dense x(b.rows(), b.columns());
    for (Index j = 0; j < b.columns(); ++j) {
      for (Index i = 0; i < b.rows(); ++i) x(i, j) = view.column(j)[i];
    }
    return x;
  }

  [[nodiscard]] ScaledDeterminant determinant() const override {
    ScaledDeterminant result = factors_->determinant();
    for (Index i = 0; i < pattern_.n(); ++i) {
      result.log_magnitude -= std::log(static_cast<double>(row_scale_[i] * column_scale_[i]));
    }
    return result;
  }

  [[nodiscard]] const Plan& plan() const override { return *plan_; }

 private:
  static T narrow(Complex x) {
    if constexpr (is_complex<T>) {
      return static_cast<T>(x);
    } else {
      return static_cast<T>(x.real());
    }
  }

  Pattern pattern_;
  std::shared_ptr<const Plan> plan_;
  std::unique_ptr<Factors<T>> factors_;
  std::vector<Real<T>> row_scale_;
  std::vector<Real<T>> column_scale_;
};

template <class T>
std::unique_ptr<Solver> make_typed(const Dense& a, Method method, const SolverSetup& setup) {
  return std::make_unique<TypedSolver<T>>(a, method, setup);
}

}  // namespace

std::unique_ptr<Solver> make_solver(const Dense& a, const Recipe& recipe,
                                    const SolverSetup& setup) {
  const auto make = recipe.complex
                        ? (setup.single ? make_typed<std::complex<float>> : make_typed<Complex>)
                        : (setup.single ? make_typed<float> : make_typed<double>);
  return make(a, recipe.method, setup);
}

}  // namespace frond::detail::testing
