// What a factorization on the device will take, worked out without one.
#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "gpu/cards/library_use.hpp"
#include "numeric/factors.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail::gpu {

struct PredictedBytes {
  std::size_t device;
  std::size_t pinned = 0;            // in host memory
  std::vector<Index> oversize = {};  // the tree's fronts that are left to the host
};

// What the device holds of a plan: its orders, its maps, and a descriptor for each front.
std::size_t resident_bytes(const Plan& plan);

// The peaks that the device's factors take from their executors if no pivot is delayed. They spill
// if that brings them within `room` bytes of device memory. The host factors the subtrees under
// `host_roots`. `slowdown` is as in climb_plan.hpp.
PredictedBytes predict_device_bytes(const Plan& plan, Method method, std::size_t scalar_bytes,
                                    std::span<const Index> host_roots,
                                    const LibraryUse& library = {}, double slowdown = 1,
                                    Offset room = std::numeric_limits<Offset>::max());

// Where reductions over matrices and vectors leave their results, if a mailbox is too small.
inline constexpr std::size_t findings_bytes = 32 << 10;

// A program leaves room for so many vectors, which a solve will need. One that spills leaves four
// times as many, for refinement and for factors in a lower precision than their matrix.
inline constexpr Offset vectors_left_free = 10;
inline constexpr Offset vectors_left_by_spills = 4 * vectors_left_free;

}  // namespace frond::detail::gpu
