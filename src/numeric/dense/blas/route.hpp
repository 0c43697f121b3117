// Chooses between Frond's kernels and the BLAS for a large front. The choice depends on the machine
// and on the front's shape alone, so that results repeat.
#pragma once

#include "core/types.hpp"

namespace frond::detail::host {

class Blas;

enum class BlasUse { automatic, always, never };

// What the environment variable FROND_BLAS asks for.
BlasUse requested_blas_use();

// The BLAS for a front with `summed` fully summed columns, or null for Frond's kernels, whose
// vectors have `vector_bytes`. The first call that needs the BLAS loads it. If that fails, `always`
// throws the reason, and `automatic` keeps to Frond's kernels for the life of the process.
Blas* blas_for_front(BlasUse use, Index vector_bytes, Index summed);

}  // namespace frond::detail::host
