#include <utility>

#include "core/outcome.hpp"

namespace frond {

std::string_view to_string(StatusCode code) {
  constexpr std::string_view names[] = {
      "success",    "not_positive_definite", "singular",  "inconsistent", "inaccurate",
      "not_finite", "not_converged",         "stagnated", "breakdown"};
  return names[static_cast<int>(code)];
}

Status::Status() = default;

Status::Status(detail::StatusData data)
    : backward_error_(data.backward_error),
      scaled_residual_(data.scaled_residual),
      refinement_steps_(data.refinement_steps),
      forward_error_(static_cast<float>(data.forward_error)),
      iterations_(data.iterations),
      relative_residual_(data.relative_residual) {
  if (data.code != StatusCode::success) {
    failure_ = std::make_shared<const detail::StatusData>(std::move(data));
  }
}

StatusCode Status::code() const {
  return failure_ ? failure_->code : StatusCode::success;
}

std::int64_t Status::index() const {
  return failure_ ? failure_->index : -1;
}

const std::string& Status::message() const {
  static const std::string success = "success";
  return failure_ ? failure_->message : success;
}

double Status::backward_error() const {
  return backward_error_;
}

double Status::scaled_residual() const {
  return scaled_residual_;
}

double Status::forward_error() const {
  return forward_error_;
}

int Status::refinement_steps() const {
  return refinement_steps_;
}

std::int64_t Status::iterations() const {
  return iterations_;
}

double Status::relative_residual() const {
  return relative_residual_;
}

}  // namespace frond
