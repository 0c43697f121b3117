// Copies between the device's fronts (schedule/descriptors.hpp) and the panels of the seam
// (numeric/subtrees.hpp).
#pragma once

#include "gpu/multifrontal/schedule/front_layout.hpp"
#include "numeric/executor.hpp"
#include "numeric/subtrees.hpp"

namespace frond::detail::gpu {

// The same front in a copy of its block.
inline Front moved(Front front, Address from, Address to) {
  for (Address* place : {&front.lower, &front.upper, &front.contribution, &front.inverse_d,
                         &front.rows, &front.columns}) {
    *place += to - from;
  }
  return front;
}

template <class T>
struct FrontCopies {
  // As in `SubtreeFactors`. What goes to device memory may still be on its way on return.
  static void view_front(Executor& device, const Front& front, Arithmetic arithmetic,
                         const Panels<T>& out, T* inverse_d);
  static void export_contribution(Executor& device, const Front& root, Arithmetic arithmetic,
                                  const Panels<T>& out);

  // Fills the delayed columns and the contribution of a front that has been placed. The executor
  // is that of the memory in which the front's addresses lie.
  static void import_contribution(Executor& executor, const Front& front, Arithmetic arithmetic,
                                  const Panels<const T>& from);

  // Turns the view of a front, in host memory, into the device's form of it.
  static void to_device_form(const Front& front, Method method, const Panels<T>& view,
                             const T* inverse_d);
};

}  // namespace frond::detail::gpu
