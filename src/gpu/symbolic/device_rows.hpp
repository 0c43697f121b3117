// Lists of indices in device memory, and their way to the host.
#pragma once

#include "core/device_pattern.hpp"
#include "numeric/executor.hpp"

namespace frond::detail::gpu {

// A `Pattern` in device memory.
struct DeviceRows {
  Buffer<Index> offsets;
  Buffer<Index> columns;

  [[nodiscard]] Index nnz() const { return static_cast<Index>(columns.size()); }
  [[nodiscard]] RowsView view() const {
    return {static_cast<Index>(offsets.size()) - 1, nnz(), offsets.data(), columns.data()};
  }
};

template <class X>
Array<X> download(Executor& device, const Buffer<X>& buffer) {
  Array<X> copy(buffer.size());
  device.copy(copy.data(), buffer.data(), buffer.size());
  return copy;
}

inline Pattern download(Executor& device, const DeviceRows& rows) {
  return {download(device, rows.offsets), download(device, rows.columns)};
}

}  // namespace frond::detail::gpu
