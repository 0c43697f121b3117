// Sizes fronts by what their children delayed, sorts them by the kernels that suit them, and gives
// them their memory, one batch at a time.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "gpu/cards/library_use.hpp"
#include "gpu/multifrontal/schedule/factor_layout.hpp"
#include "gpu/multifrontal/schedule/front_table.hpp"
#include "gpu/multifrontal/schedule/imported_fronts.hpp"
#include "gpu/multifrontal/schedule/spiller.hpp"
#include "gpu/multifrontal/schedule/split_products.hpp"
#include "numeric/factors.hpp"

namespace frond::detail::gpu {

struct Arithmetic {
  Method method;
  Offset scalar_bytes;
  LibraryUse library = {};

  [[nodiscard]] bool lu() const { return method == Method::lu; }
  [[nodiscard]] bool has_d() const { return method == Method::ldlh || method == Method::ldlt; }
  [[nodiscard]] Index halves() const { return lu() ? 2 : 1; }
  [[nodiscard]] FactorLayout factor_layout() const { return {lu(), has_d(), scalar_bytes}; }

  // The copy of a front's rows in the columns of some pivots, for split products.
  [[nodiscard]] Split split_of(const Front& front, Range rows, Range pivots) const {
    const Offset corner = (rows.begin + Offset{pivots.begin} * front.stride) * scalar_bytes;
    return {front.lower + corner,
            front.upper + corner,
            front.stride,
            rows.size(),
            pivots.size(),
            scalar_bytes > Offset{sizeof(float)},
            lu()};
  }
};

// Small fronts are launched in classes, so that one SM holds many of the smallest.
struct SmallClass {
  int shared_bytes;
  int threads;

  // Few fronts leave room to spend more threads on each. Both counts were fastest on poisson2d.
  [[nodiscard]] int threads_for(Index fronts) const {
    return fronts > 500 ? threads : std::min(4 * threads, 256);
  }
};
inline constexpr std::array<SmallClass, 5> small_classes{
    {{3 << 10, 32}, {6 << 10, 32}, {13 << 10, 64}, {27 << 10, 128}, {48 << 10, 256}}};

struct LargeFront {
  Index front;
  Address step_scratch;
};

struct PlacedBatch {
  std::array<std::vector<Index>, small_classes.size()> small;
  std::vector<Index> unfinished;  // the small fronts that leave their contributions to a task
  std::vector<LargeFront> large;
  SplitRoom split_room;
  bool oversize = false;  // it is one front, which is in none of the lists
};

class FrontLayout {
 public:
  // Resets the arenas.
  FrontLayout(FrontTable& table, const ImportedFronts& imported, Arithmetic arithmetic,
              Spiller spiller);

  [[nodiscard]] FrontTable& table() const { return table_; }
  [[nodiscard]] const ImportedFronts& imported() const { return imported_; }
  [[nodiscard]] Arithmetic arithmetic() const { return arithmetic_; }
  [[nodiscard]] Arena& arena() const { return spiller_.device(); }
  [[nodiscard]] Spiller& spiller() { return spiller_; }
  [[nodiscard]] Index oversize_count() const { return oversize_count_; }

  // Places the device's fronts in `batch`, or only some that are `chosen`, each to eliminate all it
  // can.
  PlacedBatch open(Range batch, std::span<const Index> chosen = {});
  // Frees what the open batch no longer needs, with the contributions of its children. Returns
  // the moves that must follow its work.
  std::vector<Move> close(Range batch);

 private:
  struct Pending {
    Range batch;
    Address contributions;
  };

  FrontTable& table_;
  const ImportedFronts& imported_;
  Arithmetic arithmetic_;
  Spiller spiller_;
  Address scratch_ = 0;
  Address copies_ = 0;
  Index oversize_count_ = 0;
  std::vector<Pending> pending_;
};

// Places imported fronts, which have their sizes set, in one block from `base`. Returns its size.
Offset place_imported(FrontTable& table, const ImportedFronts& imported, Arithmetic arithmetic,
                      Address base);

}  // namespace frond::detail::gpu
