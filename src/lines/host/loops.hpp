// The host's parallel loop over the parts of a grid.
#pragma once

#include "core/tasks.hpp"
#include "numeric/dense/vectorized.hpp"

namespace frond::detail::lines {

inline constexpr Offset task_points = 1 << 13;  // some microseconds of work

// Calls `body(k)` for each of `count` items of so many points.
template <class Body>
void for_each(Offset count, Offset points, const Body& body) {
  parallel_for(count, divide_up(task_points, points), [&](Offset begin, Offset end) {
    host::vectorized([&] {
      for (Offset k = begin; k < end; ++k) body(k);
    });
  });
}

}  // namespace frond::detail::lines
