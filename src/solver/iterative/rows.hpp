// Where an iterative object lies, and the caller's matrix by rows in that memory.
#pragma once

#include <optional>

#include "core/settings.hpp"
#include "iterative/backend.hpp"
#include "numeric/matrix/resident_matrix.hpp"
#include "numeric/target.hpp"

namespace frond::detail {

template <class T>
std::unique_ptr<iterative::VectorBackend<T>> make_vectors(
    const std::shared_ptr<Executor>& executor);

template <class T>
struct VectorTarget : Target<T> {
  // It lies on the context's device, or under `Device::automatic` in `memory`.
  VectorTarget(const Context& context, Memory memory, const Settings& settings = {});

  std::unique_ptr<iterative::VectorBackend<T>> vectors;
};

// The host's share of reading and packing a matrix, as entries for `run_guarded`.
template <class T>
double packing_work(const MatrixView<T>& a, const Context& context);

// Zero-based 32-bit CSR is only checked, and copied if it lies in the other memory; its rows may be
// unsorted and hold duplicates. Any other form is read on the host, as an analysis reads it.
template <class T>
class Rows {
 public:
  // The target and the caller's arrays must outlive it. Throws `invalid_argument`.
  Rows(const VectorTarget<T>& target, const MatrixView<T>& a);

  [[nodiscard]] const Csr<T>& csr() const { return csr_; }

 private:
  Csr<T> csr_;
  Buffer<Index> offsets_;
  Buffer<Index> columns_;
  Buffer<T> values_;
  InputPattern input_;
  std::optional<ResidentMatrix<T>> resident_;
};

}  // namespace frond::detail
