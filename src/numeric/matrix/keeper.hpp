// A back end that keeps the values of the matrix by itself, as one does that is spread over MPI
// ranks. The `ResidentMatrix` on it holds none, and a `Csr` with null values stands for them.
#pragma once

#include <memory>

#include "core/array.hpp"

namespace frond::detail {

struct BlockPlan;
template <class T>
class BlockFactors;

// A second base of such a `Backend`. Each array has a number for each entry, by rows.
class ValueKeeper {
 public:
  // |a_ij|.
  [[nodiscard]] virtual Array<double> magnitudes() const = 0;
  // |a_ij - a_ji|, or |a_ij - conj(a_ji)|.
  [[nodiscard]] virtual Array<double> differences(bool conjugated) const = 0;

 protected:
  ~ValueKeeper() = default;
};

// A third, since the host's factors of a `BlockPlan` would need the values. These are of LU.
template <class T>
class BlockKeeper {
 public:
  [[nodiscard]] virtual std::unique_ptr<BlockFactors<T>> make_block_factors(
      std::shared_ptr<const BlockPlan> plan) const = 0;

 protected:
  ~BlockKeeper() = default;
};

}  // namespace frond::detail
