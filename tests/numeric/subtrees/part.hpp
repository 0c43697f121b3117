// The factors of a part of a tree on any back end, behind one scalar type, so that the tests of the
// seam are compiled once.
#pragma once

#include <complex>
#include <memory>
#include <vector>

#include "core/pattern.hpp"
#include "numeric/subtrees.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail::test {

using Complex = std::complex<double>;
using Dense = DenseMatrix<Complex>;

struct Problem {
  Method method;
  bool complex;
  bool single;
  Pattern pattern;
  std::shared_ptr<const Plan> plan;
  std::vector<Complex> values = {};  // exact in single precision
  std::vector<double> row_scale = {};
  std::vector<double> column_scale = {};

  // The entry opposite x, under a symmetric method.
  [[nodiscard]] Complex mirror(Complex x) const {
    return method == Method::ldlt ? x : std::conj(x);
  }
};

// Some rows and columns of a front. The positions include the boundary.
struct Piece {
  FrontShape shape;
  std::vector<Index> rows;
  std::vector<Index> columns;
  Dense lower;
  Dense upper;  // transposed, and filled in for every method
  std::vector<Complex> inverse_d = {};
};

enum class Sweep { forward, diagonal, backward };

class Part {
 public:
  virtual ~Part() = default;

  // The contributions have NaN wherever they have no meaning. They are passed in host memory, or
  // else in the back end's.
  virtual FactorSummary factor(const std::vector<Piece>& imports, Memory memory) = 0;
  [[nodiscard]] virtual Piece view(Index front) const = 0;
  [[nodiscard]] virtual Piece contribution(Index root) const = 0;
  // The diagonal sweep reads y and writes x. The others work on x.
  virtual void sweep(Sweep sweep, const TreePart& part, Operation operation, const Dense& y,
                     Dense& x) const = 0;
  [[nodiscard]] virtual Dense apply(Operation operation, const Dense& b) const = 0;
};

// Under `hybrid`, the host takes the subtrees of small fronts of a whole tree.
std::unique_ptr<Part> make_part(Device device, const Problem& problem, const TreePart& part);

}  // namespace frond::detail::test
