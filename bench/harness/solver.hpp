// What the harness asks of a solver. Each file in runners/ implements it for one library.
#pragma once

#include "harness/place.hpp"
#include "harness/problem.hpp"

#include <map>
#include <memory>
#include <stdexcept>
#include <string>

namespace bench {

using Settings = std::map<std::string, std::string>;

// The matrix in the solver's layout, and one right-hand side, all in the solver's place. The arrays
// outlive the solver's calls; the values may change before a `factor`.
struct Input {
  std::int32_t n = 0;
  std::int32_t nnz = 0;
  std::int32_t* offsets = nullptr;
  std::int32_t* indices = nullptr;
  double* values = nullptr;
  double* b = nullptr;
  double* x = nullptr;
};

struct Details {
  std::string version;
  std::int64_t factor_nnz = 0;         // as the solver counts them
  std::int64_t peak_device_bytes = 0;  // where the solver knows
  std::string remarks;
};

// Thrown for a problem that the solver is not meant for.
struct Declined : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Failures are exceptions. Only `analyse`, `factor`, `solve` and `apply` are timed.
class Solver {
 public:
  Solver() = default;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  virtual ~Solver() = default;

  [[nodiscard]] virtual Layout layout() const = 0;
  [[nodiscard]] virtual Place& place() const { return host_place(); }
  virtual void attach(const Input& input) = 0;

  virtual void analyse() = 0;
  virtual void factor() = 0;
  virtual void solve(double* b, double* x, int columns) = 0;
  // Sets the steps of refinement in `solve`. False if the solver has no such setting.
  virtual bool set_refinement(int /*steps*/) { return false; }

  // The substitutions alone, for one right-hand side.
  virtual void prepare_apply() { set_refinement(0); }
  virtual void apply(double* b, double* x) { solve(b, x, 1); }
  [[nodiscard]] virtual bool apply_can_be_captured() const { return false; }

  [[nodiscard]] virtual Details details() const = 0;  // after `factor`
};

std::unique_ptr<Solver> make_solver(const Traits& traits, const Settings& settings);

}  // namespace bench
