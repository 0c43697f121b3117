#include "solver/incomplete/defect.hpp"

#include <cmath>

#include "core/scan.hpp"
#include "gpu/symbolic/symbolic.hpp"
#include "solver/refinement/gmres.hpp"

namespace frond::detail {
namespace {

template <class T>
Vector<T> arbitrary_load(const Equation<T>& equation) {
  Vector<T> r(equation.system);
  equation.clear(r.data());
  equation.backend().align(equation.a.n, r.data(), false, equation.row_norms, 1, r.data());
  return r;
}

}  // namespace

template <class T>
double measure_defect(const System<T>& system) {
  const Index n = system.n();
  const OwnEquation<T> equation(system, Operation::plain);
  const Backend<T>& backend = equation.backend();
  const Vector<T> r = arbitrary_load(equation);
  const Vector<T> x(system);
  equation.apply(r.view, x.view);
  const Vector<T> left(system);
  backend.multiply(equation.a, x.view, left.view);
  backend.combine(n, T(1), r.data(), T(-1), left.data());
  backend.weigh(n, left.data(), equation.row_norms, true, left.data());
  const double squares =
      system.target.memory() == Memory::host
          ? sum_over<double>(
                n, [&](Index i) { return std::norm(Wide<T>(left.data()[i])); }, item_grain)
          : gpu::ValueSurvey<T>::sum_of_squares(system.target.executor(), n, left.data());
  return std::isnan(squares) ? std::numeric_limits<double>::infinity() : std::sqrt(squares / n);
}

template <class T>
bool gains_in_a_trial(const System<T>& system, double goal) {
  constexpr int most_steps = 20;
  const OwnEquation<T> equation(system, Operation::plain);
  const Array<Real<T>> weights = system.target.download(equation.row_norms, system.n());
  return correct_by_gmres<T>(equation, weights, most_steps, arbitrary_load(equation).view, goal)
      .solved;
}

#define FROND_INSTANTIATE(T)                        \
  template double measure_defect(const System<T>&); \
  template bool gains_in_a_trial(const System<T>&, double);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
