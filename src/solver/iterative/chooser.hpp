// The model behind a `PreconditionerChoice`. Its unit of time is an iteration with Jacobi.
#pragma once

#include <frond/options.hpp>

#include "numeric/backend.hpp"
#include "solver/iterative/forecast.hpp"

namespace frond::detail {

// What the choice depends on.
struct MatrixTraits {
  Offset n = 0;
  Offset nnz = 0;
  bool on_gpu = false;
  bool maybe_definite = true;  // seems Hermitian, and has a positive diagonal
  bool needs_pivots =
      false;  // has a zero on the diagonal, or seems Hermitian and has both signs there
  bool set_up_on_gpu = false;
};

// Reads the whole diagonal, and samples the symmetry. The rows are on the host, and may be
// unsorted.
template <class T>
void read_traits(const Csr<T>& a, MatrixTraits& traits);

class Chooser {
 public:
  // An iteration ends at the relative residual `goal`.
  Chooser(const MatrixTraits& traits, const Options& given, double goal);

  bool keeps_jacobi(Offset step, double relative_residual);

  Options options;  // of the factors
  bool jacobi = false;

 private:
  Forecast forecast_;
  double set_up_ = 0;  // of the factors
  double saving_ = 0;  // the part of Jacobi's loop that they would save
  Offset last_step_ = 0;
  Offset earlier_steps_ = 0;  // for other right-hand sides
};

}  // namespace frond::detail
