// What a back end offers the iterative methods. Pointers are to its memory, and every result
// repeats bit for bit.
#pragma once

#include <memory>
#include <variant>

#include "iterative/bicgstab.hpp"
#include "iterative/cg.hpp"
#include "iterative/gmres.hpp"
#include "iterative/maps.hpp"
#include "iterative/weights.hpp"
#include "numeric/backend.hpp"

namespace frond::detail::iterative {

template <class T>
using AnyPass = std::variant<Residual<T>, Start<T>, ProductSums<T>, CgWeigh<T>, CgTurn<T>,
                             CgStep<T>, CgEnd<T>, BicgstabTurn<T>, BicgstabHalf<T>, Project<T>,
                             Combine<T>, BackSubstitute<T>, WeightedLength<T>, WeightedCgStep<T>>;

template <class T>
using AnyMap = std::variant<Copy<T>, Add<T>, Subtract<T>, Noise<T>, ApplyBlocks<T>,
                            ChebyshevStep<T>, SmoothingStep<T>, InvertBlocks<T>, SizeRows<T>,
                            RaiseSizes<T>, FindRanges<T>, Weigh<T>>;

template <class T>
Csr<Number<T>> numbers(const Csr<T>& a) {
  return {a.n, a.nnz, a.offsets, a.columns, numbers(a.values)};
}

// A matrix in the back end's own layout. Safe to share between threads.
template <class T>
class PackedMatrix {
 public:
  virtual ~PackedMatrix() = default;
  // y = A x.
  virtual void multiply(const Number<T>* x, Number<T>* y, Stream stream) const = 0;
};

// Runs the passes of one solver, in order, on its executor's stream. It holds their scalars.
template <class T>
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void run(Offset rows, const AnyPass<T>& pass) = 0;
  // y = A x and its `ProductSums` with w, in one sweep.
  virtual void multiply(const PackedMatrix<T>& a, const Number<T>* x, Number<T>* y,
                        const Number<T>* w) = 0;

  // Marks the end of a step. `look` waits for that step alone, and is good for the last two marks.
  virtual int mark() = 0;
  virtual CycleProgress look(int mark) = 0;
  // Waits for all passes.
  virtual Scalars<T> scalars() = 0;
};

// Safe to share between threads.
template <class T>
class VectorBackend {
 public:
  virtual ~VectorBackend() = default;

  [[nodiscard]] virtual const std::shared_ptr<Executor>& executor() const = 0;
  // Whether the offsets rise from 0 to nnz and the columns are in range, which is all that the
  // calls here need of a matrix. Blocks.
  [[nodiscard]] virtual bool well_formed(const Csr<T>& a) const = 0;
  [[nodiscard]] virtual std::unique_ptr<PackedMatrix<T>> pack(const Csr<T>& a) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Queue<T>> make_queue(Index n) const = 0;
  virtual void run(Offset count, const AnyMap<T>& map, Stream stream) const = 0;
};

template <class T>
std::unique_ptr<VectorBackend<T>> make_host_vectors(std::shared_ptr<Executor> host);

}  // namespace frond::detail::iterative
