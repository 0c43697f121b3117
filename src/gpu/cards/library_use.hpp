// From what sizes the work on a front goes to cuBLAS, and not to Frond's own kernels.
#pragma once

#include <limits>

#include "core/types.hpp"

namespace frond::detail::gpu {

struct Card;

// The defaults are for double precision on an H100, where they were the fastest of a sweep on
// poisson3d and elasticity, by 1 to 4%.
struct LibraryUse {
  static constexpr Index never = std::numeric_limits<Index>::max();

  // An update of so many rows by so many pivots is a GEMM; below, one launch over all fronts wins.
  Index rows = 2048;
  Index pivots = 384;
  // With fewer pivots a contribution is quicker made in one pass, with its extend-add.
  Index contribution_pivots = 1024;
  // In Cholesky, so many rows below a panel's diagonal block are solved for by one TRSM.
  Index panel_rows = never;
  // Whether its GEMMs in single precision are split products (split_products.hpp).
  bool split = false;
  // Loads cuBLAS, and returns whether that worked. It is called only for work that passes.
  bool (*load)() = [] { return true; };
};

// The setting of the environment variable FROND_CUBLAS.
enum class LibraryChoice { automatic, always, never };
LibraryChoice requested_library_choice();

LibraryUse library_use(const Card& card, bool double_precision, LibraryChoice choice);
// For GPU `index` of this machine, as requested, and with the real `load`.
LibraryUse library_use(int index, bool double_precision);

}  // namespace frond::detail::gpu
