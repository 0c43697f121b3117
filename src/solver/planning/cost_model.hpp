// Predicts the time of a factorization on each device, from the constants of core/costs.hpp.
#pragma once

#include <frond/context.hpp>

#include <cstddef>

#include "solver/planning/planning.hpp"

namespace frond::detail {

struct Workload {
  const Plan& plan;
  std::size_t scalar_bytes;
  bool complex;
  int threads;
  // How many times longer the context's GPU takes than the one that the constants are for.
  double flop_slowdown = 1;
  double memory_slowdown = 1;
  const BlockPlan* blocks = nullptr;  // if set, `plan` is empty

  [[nodiscard]] bool double_precision() const { return scalar_bytes == (complex ? 16 : 8); }
};

Workload workload(const Plan& plan, std::size_t scalar_bytes, bool complex, const Context& context);

template <class T>
Workload workload(const Plan& plan, const Context& context) {
  return workload(plan, sizeof(T), is_complex<T>, context);
}

Workload workload(const Planning& planning, std::size_t scalar_bytes, bool complex,
                  const Context& context);

template <class T>
Workload workload(const Planning& planning, const Context& context) {
  return workload(planning, sizeof(T), is_complex<T>, context);
}

// One for each tree of fronts.
std::vector<Workload> trees_of(const Workload& work);

// What it takes to factor some fronts.
struct FrontWork {
  double flops = 0;
  double entries = 0;  // of the factors
  double fronts = 0;

  FrontWork& operator+=(const FrontWork& other) {
    flops += other.flops;
    entries += other.entries;
    fronts += other.fronts;
    return *this;
  }
};

FrontWork work_of_front(const Plan& plan, Index f);

// The seconds of fronts that do not wait for each other.
double host_seconds(const Workload& work, const FrontWork& fronts);
double device_seconds(const Workload& work, const FrontWork& fronts);

// The seconds that factoring would take on the host, or else on a GPU.
double factor_seconds(const Workload& work, Device device);

// The same on a GPU, for the fronts that `left_out` does not mark. It may be empty.
double device_factor_seconds(const Workload& work, std::span<const char> left_out);

// Before there is a plan: whether the matrix is large enough for a GPU to be worth ordering for.
bool likely_for_gpu(Offset nnz);

}  // namespace frond::detail
