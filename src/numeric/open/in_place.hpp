// Factors on a device can be opened there, which spares the host their fronts.
#pragma once

#include <optional>

#include "core/pattern.hpp"
#include "numeric/open/products.hpp"

namespace frond::detail {

// A second base of the `SubtreeFactors` of such a back end. The calls need the factors of a whole
// tree with no null pivot. Their arrays are in host memory, unless a view says otherwise.
template <class T>
class OpensInPlace {
 public:
  // As `invert_on_pattern`, but it tells only whether every entry lies inside the factors. It gives
  // nothing if the device has no room for the work.
  [[nodiscard]] virtual std::optional<bool> invert(const Pattern& wanted, Real<T> multiple,
                                                   T* values) const = 0;

  // As `add_products_by_fronts`, which is false too if the device has no room.
  [[nodiscard]] virtual bool add_products(const Border<T>& border, Sums<T> sums) const = 0;

  // Sets `s` to the matrix with the rows `corner`, less the products, and tells whether that is
  // finite. It gives nothing where `add_products` would be false.
  [[nodiscard]] virtual std::optional<bool> complement(const Border<T>& border,
                                                       const SparseLines<T>& corner,
                                                       DenseView<T> s) const = 0;

 protected:
  ~OpensInPlace() = default;
};

}  // namespace frond::detail
