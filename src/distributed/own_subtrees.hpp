// The subtrees that one rank factors alone, on its threads or on its GPU.
#pragma once

#include "distributed/device_messages.hpp"
#include "distributed/shared_front.hpp"
#include "numeric/subtrees.hpp"
#include "numeric/target.hpp"

namespace frond::detail::mpi {

template <class T>
class OwnSubtrees {
 public:
  virtual ~OwnSubtrees() = default;

  // For the shared fronts. Each `factor` takes all of it back.
  [[nodiscard]] virtual host::Heap& heap() = 0;
  virtual FactorSummary factor(const ScaledValues<T>& a, Offset value_count,
                               const Pivoting& pivoting) = 0;

  // The rest need complete factors.

  [[nodiscard]] virtual const SubtreeFactors<T>& factors() const = 0;
  // Makes the roots' contributions ready for the next two calls. Those that stay on a GPU need the
  // outbox that it then returns.
  virtual std::unique_ptr<Outbox<T>> offer_contributions() { return nullptr; }
  // Of the k-th row, or column, that a root delays.
  [[nodiscard]] virtual Index delayed_position(Index root, int side, Index k) const = 0;
  // `places` counts from the root's boundary, so its delayed rows have negative numbers.
  virtual void list_contribution(Index root, const Index* places,
                                 std::vector<Contribution<T>>& list) const = 0;

  // Must follow each `factor`, and precede sweeps with more columns than before.
  virtual void reserve(Index columns) = 0;
  // The forward sweep in `up`, and the diagonal one from there to `down`.
  virtual void ascend(Operation operation, DenseView<T> up, DenseView<T> down) = 0;
  virtual void descend(Operation operation, DenseView<T> down) = 0;
};

// The target must outlive them.
template <class T>
std::unique_ptr<OwnSubtrees<T>> subtrees_on_host(const Target<T>& host,
                                                 const std::shared_ptr<const LocalTree>& local,
                                                 Method method);

// For a rank that has some. The first two must outlive them.
template <class T>
std::unique_ptr<OwnSubtrees<T>> subtrees_on_gpu(const Target<T>& gpu, DeviceMessages& messages,
                                                const std::shared_ptr<const LocalTree>& local,
                                                Method method);

}  // namespace frond::detail::mpi
