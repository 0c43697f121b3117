// Cools a rod by backward Euler: one analysis, a factorization for each size of step, and a checked
// solve for each step.
#include <frond/frond.hpp>

#include <cmath>
#include <iostream>
#include <numbers>
#include <vector>

int main() try {
  constexpr int n = 999;
  constexpr double h = 1.0 / (n + 1);
  constexpr double pi = std::numbers::pi;

  // The lower triangle of I - step * d^2/dx^2, by rows.
  std::vector<int> offsets{0};
  std::vector<int> columns;
  for (int i = 0; i < n; ++i) {
    if (i > 0) columns.push_back(i - 1);
    columns.push_back(i);
    offsets.push_back(static_cast<int>(columns.size()));
  }
  const auto values_for = [&](double step) {
    std::vector<double> values(columns.size(), -step / (h * h));
    for (int i = 0; i < n; ++i) values[offsets[i + 1] - 1] = 1 + 2 * step / (h * h);
    return values;
  };

  const frond::Analysis analysis(
      frond::csr(n, offsets, columns).stored_as(frond::Storage::symmetric_half));
  frond::Factorization<double> factors(analysis);

  std::vector<double> heat(n);
  for (int i = 0; i < n; ++i) heat[i] = std::sin(pi * (i + 1) * h);
  double time = 0;
  for (const double step : {1e-4, 2e-4, 4e-4}) {
    frond::Status status = factors.factor(values_for(step));
    for (int k = 0; k < 100 && status; ++k, time += step) status = factors.solve(heat, heat);
    if (!status) {
      std::cerr << status.message() << '\n';
      return 1;
    }
    std::cout << "at time " << time << " the middle is at " << heat[n / 2] << " (exactly "
              << std::exp(-pi * pi * time) << "), backward error " << status.backward_error()
              << '\n';
  }
  return 0;
} catch (const frond::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
