// The host's factors behind one scalar type, so that a test is compiled once for all four.
#pragma once

#include <memory>

#include "numeric/dense/kernels/kernels.hpp"
#include "numeric/executor.hpp"
#include "numeric/multifrontal/problems.hpp"

namespace frond::detail::testing {

struct SolverSetup {
  bool single = false;
  Ordering ordering = Ordering::amd;
  host::InstructionSet instructions = host::best_instruction_set();
  int threads = 1;
  bool scaled = false;                           // by random powers of two
  std::shared_ptr<Executor> executor = nullptr;  // in place of an ordinary one with `threads`
};

class Solver {
 public:
  virtual ~Solver() = default;

  // `a` has no entry outside the pattern that the solver was made for.
  virtual FactorSummary factor(const Dense& a, const Pivoting& pivoting, Progress& progress) = 0;
  FactorSummary factor(const Dense& a, const Pivoting& pivoting = {}) {
    Progress unwatched;
    return factor(a, pivoting, unwatched);
  }
  // In place, with an odd stride, and scratch that is full of NaN.
  [[nodiscard]] virtual Dense solve(const Dense& b, Operation operation) const = 0;
  [[nodiscard]] Dense solve(const Dense& b) const { return solve(b, Operation::plain); }
  [[nodiscard]] virtual ScaledDeterminant determinant() const = 0;  // of A
  [[nodiscard]] virtual const Plan& plan() const = 0;
};

std::unique_ptr<Solver> make_solver(const Dense& a, const Recipe& recipe,
                                    const SolverSetup& setup = {});

}  // namespace frond::detail::testing
