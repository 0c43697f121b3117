// What the emulator offers for CUDA's untyped launches, and to tests that count calls.
#pragma once

#include <functional>

namespace emulator {

// Stands for a kernel. It copies the arguments, and returns what each thread is to run.
using Entry = std::function<std::function<void()>(void** arguments)>;

struct Calls {
  int kernels = 0;
  int transfers = 0;  // copies and memsets
  int graph_launches = 0;
  int waits = 0;  // for a stream
  int graphs_made = 0;
  int nodes_updated = 0;
};

// Those of all threads, since a test last cleared them.
Calls& calls();

}  // namespace emulator
