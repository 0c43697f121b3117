// The contributions of a part's roots can be packed into messages on the device where they lie.
#pragma once

#include <memory>
#include <span>

#include "numeric/executor.hpp"

namespace frond::detail {

// Device memory for one message, of a kind that MPI can share between processes. It serves until
// the next factorization. Its GPU is the current one for as long as it lives, as MPI expects.
template <class T>
class Outbox {
 public:
  virtual ~Outbox() = default;

  [[nodiscard]] virtual std::span<std::byte> memory() const = 0;
  // On whose stream the packing is queued.
  [[nodiscard]] virtual Executor& device() const = 0;

  // Writes some columns of a root's contribution to device memory, each from the diagonal down and
  // with no gaps. Under LU the rows opposite them follow, with the same diagonal.
  virtual void pack(Index root, Range columns, T* to) const = 0;
  // Writes to host memory the positions of the rows, or on side 1 the columns, that a root delays.
  virtual void list_delayed(Index root, int side, Index* positions) const = 0;
};

// A second base of the `SubtreeFactors` of such a back end.
template <class T>
class PacksInPlace {
 public:
  // Gives null if the device, or its executor's limit, has no room.
  [[nodiscard]] virtual std::unique_ptr<Outbox<T>> open_outbox(std::size_t bytes) const = 0;

 protected:
  ~PacksInPlace() = default;
};

}  // namespace frond::detail
