// GMRES in its flexible form (Saad, 1993), which stays backward stable even where the factors are
// poor (Arioli, Duff, Gratton and Pralet, 2007). It minimizes |W r|_2, where W holds the
// reciprocals of the row norms, as the tests of success do.
#include "api/gmres.hpp"

#include <algorithm>
#include <vector>

#include "api/precision.hpp"

namespace frond::detail {
namespace {

// Steps in a cycle of GMRES. Each keeps two vectors, and factors worth having need few.
constexpr int restart = 20;

// min |e_1 - H y|_2 for a Hessenberg matrix H that grows by columns, by Givens rotations.
template <class W>
class HessenbergProblem {
 public:
  // Returns false, and changes nothing, if the column adds nothing or is not finite.
  bool append(std::vector<W> column) {
    const std::size_t k = columns_.size();
    for (std::size_t i = 0; i < k; ++i) rotations_[i].turn(column[i], column[i + 1]);
    const double length = std::hypot(std::abs(column[k]), std::abs(column[k + 1]));
    if (length == 0 || !std::isfinite(length)) return false;
    rotations_.push_back({column[k] / length, column[k + 1] / length});
    rotations_[k].turn(column[k], column[k + 1]);
    rhs_.push_back(0);
    rotations_[k].turn(rhs_[k], rhs_[k + 1]);
    columns_.push_back(std::move(column));
    return true;
  }

  [[nodiscard]] double residual() const { return std::abs(rhs_.back()); }

  [[nodiscard]] std::vector<W> solution() const {
    std::vector<W> y(rhs_.begin(), rhs_.end() - 1);
    for (std::size_t j = y.size(); j-- > 0;) {
      y[j] /= columns_[j][j];
      for (std::size_t i = 0; i < j; ++i) y[i] -= columns_[j][i] * y[j];
    }
    return y;
  }

 private:
  struct Rotation {
    W cosine;
    W sine;
    void turn(W& a, W& b) const {
      const W top = conjugate(cosine) * a + conjugate(sine) * b;
      b = cosine * b - sine * a;
      a = top;
    }
  };
  std::vector<std::vector<W>> columns_;
  std::vector<Rotation> rotations_;
  std::vector<W> rhs_{W(1)};
};

// Makes column k of `basis` orthonormal to those before it, by Gram-Schmidt done twice. Returns its
// k + 1 coordinates in the new basis.
template <class T>
std::vector<Wide<T>> orthonormalize(const Backend<T>& backend, DenseView<T> basis, Offset k) {
  const Offset n = basis.rows();
  T* v = basis.column(k);
  std::vector<Wide<T>> coordinates(k + 1);
  std::vector<T> products(k);
  for (int pass = 0; pass < 2 && k > 0; ++pass) {
    backend.dots(columns_of(basis, 0, k), v, products);
    for (Offset j = 0; j < k; ++j) {
      backend.combine(n, -products[j], basis.column(j), T(1), v);
      coordinates[j] += products[j];
    }
  }
  T square = 0;
  backend.dots(columns_of(basis, k), v, {&square, 1});
  const Real<T> length = std::sqrt(std::real(square));
  if (length > 0) backend.combine(n, T(1 / length), v, T(0), v);
  coordinates[k] = length;
  return coordinates;
}

}  // namespace

template <class T>
int correct_by_gmres(const Equation<T>& equation, DenseView<const T> r, double size,
                     double reduction, int max_steps, DenseView<T> d) {
  const Site<T>& site = equation.system.site;
  const Backend<T>& backend = site.backend();
  const Index n = equation.a.n;
  const int limit = std::min(restart, max_steps);
  const Buffer<T> storage(site.executor(), std::size_t(n) * (2 * limit + 1));
  const DenseView<T> all = site.view(storage, n, 2 * limit + 1);
  const DenseView<T> basis = columns_of(all, 0, limit + 1);
  const DenseView<T> directions = columns_of(all, limit + 1, limit);

  // Dividing by `size` first keeps the sum of squares in range.
  backend.weigh(n, r.data(), equation.row_norms, true, d.data());
  backend.combine(n, T(Real<T>(1 / size)), d.data(), T(0), basis.data());
  const Wide<T> length = orthonormalize(backend, basis, 0)[0] * size;

  HessenbergProblem<Wide<T>> problem;
  int steps = 0;
  while (steps < limit && problem.residual() > reduction) {
    const DenseView<T> z = columns_of(directions, steps);
    backend.weigh(n, basis.column(steps), equation.row_norms, false, z.data());
    equation.apply(z, z);
    const DenseView<T> image = columns_of(basis, ++steps);
    backend.multiply(equation.a, z, image);
    backend.weigh(n, image.data(), equation.row_norms, true, image.data());
    if (!problem.append(orthonormalize(backend, basis, steps))) break;
  }

  site.executor()->clear(d.data(), n * sizeof(T));
  const std::vector<Wide<T>> y = problem.solution();
  for (Offset j = 0; j < std::ssize(y); ++j) {
    backend.combine(n, T(y[j] * length), directions.column(j), T(1), d.data());
  }
  return steps;
}

#define FROND_INSTANTIATE(T)                                                                 \
  template int correct_by_gmres(const Equation<T>&, DenseView<const T>, double, double, int, \
                                DenseView<T>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
