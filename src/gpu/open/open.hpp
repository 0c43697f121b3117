// The calls of numeric/open/in_place.hpp. They throw `out_of_memory`, having changed nothing.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "core/pattern.hpp"
#include "gpu/multifrontal/resident_tree.hpp"
#include "gpu/multifrontal/schedule/front_layout.hpp"
#include "numeric/open/products.hpp"

namespace frond::detail::gpu {

// A whole tree, factored on the current device.
struct DeviceFronts {
  const std::shared_ptr<Executor>& device;
  const Plan& plan;
  const ResidentTree& resident;
  const FrontTable& table;
  std::span<const Front> placed;  // the table's fronts, with their addresses
  Arithmetic arithmetic;
};

template <class T>
bool invert_on_device(const DeviceFronts& fronts, const Pattern& wanted, Real<T> multiple,
                      T* values);

template <class T>
bool add_products_on_device(const DeviceFronts& fronts, const Border<T>& border, Sums<T> sums);

template <class T>
std::optional<bool> complement_on_device(const DeviceFronts& fronts, const Border<T>& border,
                                         const SparseLines<T>& corner, DenseView<T> s);

}  // namespace frond::detail::gpu
