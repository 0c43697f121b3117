// Frond's pool of device memory gives what is free back to the driver whenever a stream is waited
// for, and must then map it again, at about 3 ms a gigabyte.
#pragma once

#include <frond/context.hpp>

namespace frond::detail::gpu {

// While one lasts, the pool of the context's GPU keeps all its memory. It is for work that takes
// and frees large arrays between many waits.
class PoolHold {
 public:
  explicit PoolHold(const Context& context);
  PoolHold(const PoolHold&) = delete;
  PoolHold& operator=(const PoolHold&) = delete;
  ~PoolHold();

 private:
  int device_;
};

}  // namespace frond::detail::gpu
