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

// Host memory for a front's contribution as the seam has it.
template <class T>
class SquareContribution {
 public:
  SquareContribution(const std::shared_ptr<Executor>& host, const Front& front,
                     Arithmetic arithmetic)
      : size_(front.delayed() + front.boundary),
        entries_(host, arithmetic.halves() * size_ * size_),
        positions_(host, 2 * front.delayed()) {}

  [[nodiscard]] Panels<T> panels() const { return view<T>(); }
  [[nodiscard]] Panels<const T> for_import() const { return view<const T>(); }

 private:
  template <class U>
  [[nodiscard]] Panels<U> view() const {
    return {entries_.data(), entries_.data() + size_ * size_, size_, positions_.data(),
            positions_.data() + positions_.size() / 2};
  }

  Offset size_;
  Buffer<T> entries_;
  Buffer<Index> positions_;
};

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

  // These write a front of the host's factors in the device's form, to the host memory where `copy`
  // has been placed. The second is for a root of their part.
  static void pack_factor(const SubtreeFactors<T>& factors, Index tree_front, const Front& copy,
                          Arithmetic arithmetic, Array<T>& scratch);
  static void pack_contribution(const std::shared_ptr<Executor>& host,
                                const SubtreeFactors<T>& factors, Index tree_front,
                                const Front& copy, Arithmetic arithmetic);
};

}  // namespace frond::detail::gpu
