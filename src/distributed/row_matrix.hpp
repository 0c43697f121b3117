// A matrix whose rows are shared out among the ranks, with the operations of a `Backend` on it.
// Each is the host's own, on the rank's `RowBlock`.
//
// Vectors are extended: they have a row for each index of the block. Callers fill and read the own
// rows alone.
#pragma once

#include "distributed/row_block.hpp"
#include "numeric/matrix/resident_matrix.hpp"

namespace frond::detail::mpi {

// All but the accessors are collective, and give every rank the same outcome.
template <class T>
class RowMatrix {
 public:
  using R = Real<T>;

  // `ranks` must outlive it. It is not collective.
  RowMatrix(Ranks& ranks, const Context& context, std::size_t memory_limit);

  // Pads the pattern if the kind is symmetric, or is automatic and the values could be.
  void read(const MatrixView<T>& rows, Kind kind);
  void load(DenseView<const T> values);
  // Throws if `load` would refuse them. It is not collective.
  void check(DenseView<const T> values) const;

  [[nodiscard]] RowBlock& block() { return block_; }
  [[nodiscard]] const Target<T>& host() const { return host_; }
  // Of the own rows.
  [[nodiscard]] const T* values() const {
    return local_->csr().values + block_.own_entries().begin;
  }
  template <class X>
  [[nodiscard]] DenseView<X> own(DenseView<X> extended) const {
    return {extended.data() + block_.own.begin, block_.own.size(), extended.columns(),
            extended.stride()};
  }

  template <class X>
  void fetch_ghosts(DenseView<X> x) {
    block_.halo.template fetch<X>(ranks_, own(x), x);
  }

  [[nodiscard]] ValueFacts inspect(bool symmetry);
  [[nodiscard]] bool plausibly_definite();
  [[nodiscard]] double largest_entry();
  // On the first rank, as a `ValueKeeper` gives them. The differences need a symmetric pattern.
  enum class Sizes { magnitudes, differences, conjugated_differences };
  [[nodiscard]] Array<double> gather(Sizes sizes);

  [[nodiscard]] const R* row_norms(Operation operation);
  void diagonal_scale(R* scale);
  // The blocks are as in a `Csr`, and those of the columns must have their ghosts.
  int rescale_rows(Operation operation, const R* row_scale, R* column_scale,
                   const std::array<const Index*, 2>& blocks, R* next);
  void multiply(Operation operation, DenseView<T> x, DenseView<T> y);
  // The ghosts of b must be zero.
  void residual(Operation operation, double tolerance, DenseView<const T> b, DenseView<T> x,
                DenseView<T> r, std::span<ResidualNorms> norms);
  void doubled_residual(Operation operation, RowTest<T> test, const T* b, T* x, T* r, R* sizes,
                        std::span<ComponentNorms> norms);

 private:
  void prepare();
  // With the ghosts' rows empty.
  [[nodiscard]] Csr<T> own_rows(Operation operation) const;

  Ranks& ranks_;
  Target<T> host_;
  RowBlock block_;
  std::optional<ResidentMatrix<T>> local_;
  Buffer<T> staged_;                     // the values of the block's input
  std::array<Array<Index>, 2> offsets_;  // of `own_rows`, for A and its transpose
  std::array<Array<R>, 2> norms_;
  std::array<bool, 2> has_norms_{};
};

}  // namespace frond::detail::mpi
