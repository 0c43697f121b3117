// The arrays of PETSc's vectors and matrices, on the host or, for its CUDA types, on the GPU.
#pragma once

#include <petscmat.h>

#include <frond/dense.hpp>

#include <functional>
#include <optional>

#include "errors.hpp"

namespace frond::petsc {

// An array that is open for as long as this lives.
template <class T>
class OpenArray {
 public:
  // `shape` has all but the address, which comes from `get`.
  template <class Object>
  OpenArray(Object object, PetscErrorCode (*get)(Object, T**),
            PetscErrorCode (*restore)(Object, T**), DenseView<T> shape) {
    T* data = nullptr;
    check(get(object, &data));
    view_ = {data, shape.rows(), shape.columns(), shape.stride(), shape.memory()};
    close_ = [=]() mutable { (void)restore(object, &data); };
  }
  OpenArray(const OpenArray&) = delete;
  OpenArray& operator=(const OpenArray&) = delete;
  ~OpenArray() { close_(); }

  [[nodiscard]] DenseView<T> view() const { return view_; }

 private:
  DenseView<T> view_;
  std::function<void()> close_;
};

// This rank's rows of a vector or of a dense matrix.
class Block {
 public:
  explicit Block(Vec vector) : vector_(vector) {}
  explicit Block(Mat matrix) : matrix_(matrix) {}

  // Whether it may be opened on the device. Any may be opened on the host, and PETSc then copies.
  [[nodiscard]] bool on_device() const;
  [[nodiscard]] OpenArray<const PetscScalar> read(Memory memory = Memory::host) const;
  [[nodiscard]] OpenArray<PetscScalar> write(Memory memory = Memory::host) const;

 private:
  [[nodiscard]] DenseView<PetscScalar> shape(Memory memory) const;

  Vec vector_ = nullptr;
  Mat matrix_ = nullptr;
};

// The GPU on which PETSc computes with a sequential `aijcusparse` matrix. Any other has none.
std::optional<int> gpu_of(Mat a);
// The `count` values of a sequential AIJ matrix. On the device, it must have a GPU.
OpenArray<const PetscScalar> read_values(Mat a, PetscInt count, Memory memory);
// Returns true if PETSc works on CUDA's default stream, as Frond does here. If not, waits for its
// work, and the caller must wait for Frond's.
bool join_stream();

}  // namespace frond::petsc
