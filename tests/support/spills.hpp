// Making factors spill from a GPU, and seeing that they did.
#pragma once

#include <algorithm>

#include "support/problems.hpp"

namespace frond::test {

inline bool is_noted(const Report& report, std::string_view words) {
  return std::ranges::any_of(report.notes(), [&](const std::string& note) {
    return note.find(words) != std::string::npos;
  });
}
inline bool spills(const Report& report) {
  return is_noted(report, "solves read those from host memory");
}
inline bool has_oversize_fronts(const Report& report) {
  return is_noted(report, "too large for the device");
}

// The least of the limits 5% apart under which factors in this precision are predicted to fit, with
// every front on the device unless `oversize`.
template <Scalar T>
Options tightest(const Matrix<T>& a, Options options, const Context& context,
                 bool oversize = false) {
  const auto predicted = [&](std::int64_t limit) {
    return Analysis(a, options.device_memory_limit(limit), context).template report<T>();
  };
  const auto fits = [&](std::int64_t limit) {
    const Report report = predicted(limit);
    return report.peak_device_bytes() <= limit && (oversize || !has_oversize_fronts(report));
  };
  std::int64_t limit = predicted(0).peak_device_bytes();
  while (fits(limit * 95 / 100)) limit = limit * 95 / 100;
  return options.device_memory_limit(limit);
}

}  // namespace frond::test
