// Work that only the first rank can do, on the cores of all the ranks of its machine.
#pragma once

#include "distributed/ranks.hpp"

namespace frond::detail::mpi {

// Collective. The first rank runs `body`, which must not call MPI, while the others sleep. Its team
// has a thread for each of the `threads` of a rank on its machine, as far as there are cores. All
// throw if it does.
void run_on_lent_cores(Ranks& ranks, int threads, Callback<> body);

}  // namespace frond::detail::mpi
