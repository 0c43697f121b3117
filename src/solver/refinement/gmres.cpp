// GMRES in its flexible form stays backward stable even where the factors are poor (Arioli, Duff,
// Gratton and Pralet, 2007). It runs on W A d = W r, where W holds the reciprocals of the row
// norms, as in the tests of success.
#include "solver/refinement/gmres.hpp"

#include <algorithm>

#include "iterative/krylov.hpp"
#include "solver/iterative/rows.hpp"

namespace frond::detail {
namespace {

// Steps in a cycle of GMRES. Each keeps two vectors, and factors worth having need few.
constexpr int restart = 20;

}  // namespace

template <class T>
int correct_by_gmres(const Equation<T>& equation, DenseView<const T> r, double reduction,
                     int max_steps, DenseView<T> d) {
  const Target<T>& target = equation.system.target;
  const Backend<T>& backend = target.backend();
  const Index n = equation.a.n;
  const auto weighted_product = [&](DenseView<const T> x, DenseView<T> y) {
    backend.multiply(equation.a, x, y);
    backend.weigh(n, y.data(), equation.row_norms, true, y.data());
  };
  const auto weighted_inverse = [&](DenseView<const T> x, DenseView<T> y) {
    backend.weigh(n, x.data(), equation.row_norms, false, y.data());
    equation.apply(y, y);
  };
  const auto action = [&](const auto& function) {
    using S = iterative::Number<T>;
    return iterative::Action<T>{iterative::Nature::unknown, nullptr, [&](const S* x, S* y) {
                                  function(
                                      {reinterpret_cast<const T*>(x), n, 1, n, target.memory()},
                                      {reinterpret_cast<T*>(y), n, 1, n, target.memory()});
                                }};
  };
  const Buffer<T> weighted(target.executor(), n);
  backend.weigh(n, r.data(), equation.row_norms, true, weighted.data());

  Settings settings;
  settings.krylov_method = KrylovMethod::gmres;
  settings.relative_tolerance = reduction;
  settings.max_iterations = std::min(restart, max_steps);
  const auto vectors = make_vectors<T>(target.executor());
  const StatusData outcome = iterative::Krylov<T>(*vectors, n)
                                 .solve(action(weighted_product), action(weighted_inverse),
                                        settings, {}, weighted.data(), d.data());
  return static_cast<int>(outcome.iterations);
}

#define FROND_INSTANTIATE(T) \
  template int correct_by_gmres(const Equation<T>&, DenseView<const T>, double, int, DenseView<T>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
