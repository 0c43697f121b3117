// The numerical outcome of a factorization or a solve. Every outcome leaves the objects reusable.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>

namespace frond {

namespace detail {
struct StatusData;
}

enum class StatusCode {
  success,
  not_positive_definite,  // `factor` under Kind::cholesky; the index is the column
  singular,               // `factor` met null pivots; the index is a null row; solves still work
  inconsistent,           // `solve`: the matrix is singular and b is outside its range
  inaccurate,             // `solve` could not pass the test of success
  not_finite,             // a NaN or an infinity, given or computed; the index is its row
  not_converged,          // an iteration reached its limit, or its monitor ended it
  stagnated,              // an iteration no longer lowers the true residual
  breakdown,              // an iteration cannot go on, as CG on an indefinite matrix, or diverges
};

std::string_view to_string(StatusCode code);

class [[nodiscard]] Status {
 public:
  Status();  // success
  explicit Status(detail::StatusData data);

  explicit operator bool() const { return code() == StatusCode::success; }
  [[nodiscard]] StatusCode code() const;
  // The row or column concerned, in the caller's numbering and base, or -1.
  [[nodiscard]] std::int64_t index() const;
  [[nodiscard]] const std::string& message() const;

  // After a solve, each of these three is the worst over the right-hand sides: docs/accuracy.md.
  // The componentwise backward error, max_i |r_i| / (|A| |x| + |b|)_i.
  [[nodiscard]] double backward_error() const;
  // max_i (|r_i| / |A_i|_1) over max_i (|b_i| / |A_i|_1).
  [[nodiscard]] double scaled_residual() const;
  // The estimate of max_i |x_i - exact_i| / max_i |x_i|, or NaN where the solve had no need of one.
  // `Factorization::forward_error` makes one on request.
  [[nodiscard]] double forward_error() const;
  // After a solve: how many times the factors were applied beyond the first.
  [[nodiscard]] int refinement_steps() const;
  // After an iterative solve: the most steps, and the worst true |b - A x|_2 / |b|_2.
  [[nodiscard]] std::int64_t iterations() const;
  [[nodiscard]] double relative_residual() const;

 private:
  // A success is made without allocating: only a failure has `failure_`. Programs hold a status by
  // value, so its size is fixed for as long as the library is libfrond.so.1.
  std::shared_ptr<const detail::StatusData> failure_;
  double backward_error_ = 0;
  double scaled_residual_ = 0;
  int refinement_steps_ = 0;
  float forward_error_ = std::numeric_limits<float>::quiet_NaN();
  std::int64_t iterations_ = 0;
  double relative_residual_ = 0;
};

}  // namespace frond
