// The fixed model by which `Device::automatic` chooses. It uses no timing, so that runs repeat.
#pragma once

#include <frond/context.hpp>

#include <cstddef>

#include "symbolic/plan.hpp"

namespace frond::detail {

struct Workload {
  const Plan& plan;
  std::size_t scalar_bytes;
  bool complex;
  int threads;
};

// A factorization divided at a size of front, as hybrid mode divides it.
struct Split {
  struct Side {
    double flops = 0;
    double entries = 0;  // of the factors
    double fronts = 0;
  };
  Side host;
  Side device;
  // The longest paths from a leaf to a root, through the device's fronts alone.
  Index device_levels = 0;
  Index device_columns = 0;
};

// At a `threshold` of zero every front is the device's.
Split split_tree(const Plan& plan, Offset threshold);

// Which of cpu, gpu and hybrid would factor soonest, were there a GPU.
Device fastest_device(const Workload& work, Offset hybrid_threshold);

// The seconds that factoring would take on the host, or else on a GPU.
double factor_seconds(const Workload& work, Device device);

// Before there is a plan: whether the matrix is large enough for a GPU to be worth ordering for.
bool likely_for_gpu(Index nnz);

}  // namespace frond::detail
