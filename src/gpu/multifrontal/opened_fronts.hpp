// What the calls that read a factorization's fronts share. It is made by the first of them, and
// serves until the next factorization.
#pragma once

#include <frond/error.hpp>

#include <optional>

#include "gpu/multifrontal/front_copies.hpp"
#include "gpu/multifrontal/front_pages.hpp"
#include "gpu/open/open.hpp"
#include "gpu/runtime/cuda.hpp"

namespace frond::detail::gpu {

template <class T>
class OpenedFronts {
 public:
  // `fronts.placed` is empty if only the device knows the addresses, as after a climb.
  OpenedFronts(const DeviceFronts& fronts, Executor& host)
      : fronts_(with_addresses(fronts)),
        host_(host),
        pages_(fronts.device, fronts.table, fronts_.placed) {}

  void view_front(Index tree_front, const Panels<T>& out, T* inverse_d) const {
    const FrontPages::Copy copy = pages_.fetch(tree_front);
    FrontCopies<T>::view_front(copy.page ? host_ : *fronts_.device, copy.front, fronts_.arithmetic,
                               out, inverse_d);
  }

  [[nodiscard]] std::optional<bool> invert(const Pattern& wanted, Real<T> multiple,
                                           T* values) const {
    return if_room([&] { return invert_on_device(fronts_, wanted, multiple, values); });
  }
  [[nodiscard]] bool add_products(const Border<T>& border, Sums<T> sums) const {
    return if_room([&] { return add_products_on_device(fronts_, border, sums); }).value_or(false);
  }
  [[nodiscard]] std::optional<bool> complement(const Border<T>& border,
                                               const SparseLines<T>& corner, DenseView<T> s) const {
    return if_room([&] { return complement_on_device(fronts_, border, corner, s); });
  }

 private:
  DeviceFronts with_addresses(DeviceFronts fronts) {
    if (!fronts.placed.empty()) return fronts;
    downloaded_.resize(fronts.table.size());
    fronts.device->copy(downloaded_.data(), fronts.resident.fronts(), downloaded_.size());
    fronts.placed = downloaded_;
    return fronts;
  }

  template <class Work>
  [[nodiscard]] std::optional<bool> if_room(const Work& work) const try {
    const DeviceScope scope(fronts_.device->context().gpu_index());
    return work();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    return std::nullopt;
  }

  Array<Front> downloaded_;
  DeviceFronts fronts_;
  Executor& host_;
  FrontPages pages_;
};

}  // namespace frond::detail::gpu
