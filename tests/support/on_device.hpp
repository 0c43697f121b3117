// A copy of a matrix in device memory.
#pragma once

#include <frond/sparse.hpp>

#include "support/cuda_resources.hpp"

namespace frond::test {

template <class T>
struct OnDevice {
  explicit OnDevice(const Matrix<T>& a)
      : n(a.n()),
        offsets(a.offsets(), nullptr),
        columns(a.columns(), nullptr),
        values(a.values(), nullptr) {
    check(cudaStreamSynchronize(nullptr));
  }
  [[nodiscard]] MatrixView<T> view() const { return csr(n, offsets, columns, values).on_device(); }

  std::int64_t n;
  DeviceArray<int> offsets;
  DeviceArray<int> columns;
  DeviceArray<T> values;
};

}  // namespace frond::test
