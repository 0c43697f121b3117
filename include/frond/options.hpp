// Options, by typed setter or by name. One table lists them for every front end.
#pragma once

#include <frond/sparse.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace frond {

namespace detail {
struct Settings;
}

// Cholesky and LDL^T use the conjugate transpose where the matrix is Hermitian.
enum class Kind { automatic, cholesky, ldlt, lu };
enum class Ordering { automatic, nd, metis, amd, colamd, rcm, natural, given };
enum class Matching { automatic, none, structural, weighted };
enum class Scaling { automatic, none, equilibrate, matching };

std::string_view to_string(Kind kind);
std::string_view to_string(Ordering ordering);

enum class Phase { analyse, factor };

// Called now and then, one call at a time, with the part of the phase that is done. Returning false
// cancels the call in progress.
using ProgressCallback = std::function<bool(Phase phase, double fraction)>;

// One row of the table of options.
struct OptionInfo {
  std::string_view name;  // that of the setter
  std::string_view type;  // "integer", "real", "boolean", or the choices, as "a|b|c"
  std::string_view default_value;
  std::string_view help;
};

// Every setter throws `invalid_argument` for a value out of range. See docs/options.md.
class Options {
 public:
  Options();
  Options(const Options& other);
  Options& operator=(const Options& other);
  ~Options();

  // Read by the analysis.
  Options& kind(Kind kind);
  Options& ordering(Ordering ordering);
  // Eliminates row and column `order[k]`, zero-based, in step k, up to an equivalent reordering.
  Options& permutation(IndexView order);
  Options& ordering_effort(int effort);
  Options& matching(Matching matching);
  Options& expected_factorizations(std::int64_t count);

  // Read when a factorization is created.
  Options& gpu_front_threshold(std::int64_t rows);
  Options& host_memory_limit(std::int64_t bytes);
  Options& device_memory_limit(std::int64_t bytes);
  Options& apply_only(bool apply_only);

  // Read by each `factor` or `solve`.
  Options& scaling(Scaling scaling);
  Options& pivot_threshold(double threshold);
  Options& null_pivot_tolerance(double tolerance);
  Options& pivot_perturbation(double size);
  Options& max_refinement_steps(int steps);
  Options& backward_error_tolerance(double tolerance);
  Options& residual_tolerance(double tolerance);
  Options& progress(ProgressCallback callback);

  // Unknown names are refused.
  Options& set(std::string_view name, std::string_view value);
  [[nodiscard]] std::string get(std::string_view name) const;
  static std::span<const OptionInfo> table();

  [[nodiscard]] const detail::Settings& settings() const { return *settings_; }

 private:
  std::unique_ptr<detail::Settings> settings_;
};

}  // namespace frond
