// The lanes of lanes.hpp and the products that run on them, for code that plans without CUDA.
#pragma once

#include "core/types.hpp"
#include "gpu/runtime/address.hpp"

namespace frond::detail::gpu {

// The main lane carries the chain of dependent steps, and comes first when lanes compete.
inline constexpr int main_lane = 0;
inline constexpr int side_lanes = 4;
inline constexpr int lane_count = 1 + side_lanes;

// C -= A B^T, or A B^H, by cuBLAS.
struct Product {
  int lane;
  Index rows;
  Index columns;
  Index depth;
  Address a;
  Address b;
  Index stride;  // of both
  Address c;
  Index c_stride;
  bool by_inverse = false;  // C becomes C B^-T, or C B^-H, for a lower triangle B; A is unused
};

// C = alpha A^T B + beta C, by cuBLAS, with A and B in FP16 and the rest in FP32. The stride of A
// is the depth, and beta follows alpha in device memory.
struct SplitProduct {
  int lane;
  Index rows;
  Index columns;
  Index depth;
  Address a;
  Address b;
  Index b_stride;
  Address c;
  Index c_stride;
  Address alpha;
};

}  // namespace frond::detail::gpu
