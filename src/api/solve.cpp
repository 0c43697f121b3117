// The one-call solves. Where `Factorization::solve` fails its check, they factor again more
// strictly.
#include <frond/solve.hpp>

#include "core/message.hpp"
#include "solver/guard.hpp"
#include "solver/solver.hpp"

namespace frond {
namespace {

bool has_factors(const Status& status) {
  return status || status.code() == StatusCode::singular;
}

}  // namespace

template <Scalar T>
Status solve_or_refactor(Factorization<T>& factors, std::type_identity_t<DenseView<const T>> values,
                         std::type_identity_t<DenseView<const T>> b,
                         std::type_identity_t<DenseView<T>> x) {
  DenseMatrix<T> kept;  // b, where the first answer would overwrite it
  const detail::System<T>& system = detail::data_of(factors).factored();
  const bool well_formed = b.data() != nullptr && b.rows() == system.n() && b.columns() > 0 &&
                           b.stride() >= b.rows() && b.columns() == x.columns();
  if (well_formed && detail::overlap(b, x)) {
    kept = detail::guarded([&] { return DenseMatrix<T>(b.rows(), b.columns()); });
    system.target.copy(kept, b);
    b = std::as_const(kept).view();
  }
  Status status = factors.solve(b, x);
  while (!status && status.code() != StatusCode::not_finite && factors.increase_quality()) {
    if (Status factored = factors.factor(values); !has_factors(factored)) return factored;
    status = factors.solve(b, x);
  }
  return status;
}

template <Scalar T>
std::vector<T> solve(const MatrixView<T>& a, std::type_identity_t<DenseView<const T>> b,
                     const Options& options, const Context& context) {
  const std::int64_t n = a.pattern().n();
  if (b.rows() != n || b.columns() < 0) {
    detail::refuse(
        {"b is ", b.rows(), " by ", b.columns(), ", but the order of the matrix is ", n});
  }
  Factorization<T> factors(Analysis(a, options, context));
  std::vector<T> x = detail::guarded([&] { return std::vector<T>(n * b.columns()); });
  Status status = factors.factor(a.values());
  if (has_factors(status)) {
    status = solve_or_refactor(factors, a.values(), b, dense(x.data(), n, b.columns()));
  }
  if (!status) throw Error(ErrorCode::numerical, status.message());
  return x;
}

#define FROND_INSTANTIATE(T)                                                                   \
  template Status solve_or_refactor(Factorization<T>&, DenseView<const T>, DenseView<const T>, \
                                    DenseView<T>);                                             \
  template std::vector<T> solve(const MatrixView<T>&, DenseView<const T>, const Options&,      \
                                const Context&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
