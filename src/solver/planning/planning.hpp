// What an `Analysis` holds, and the planning that it and a factorization share.
#pragma once

#include <frond/analysis.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "core/input_pattern.hpp"
#include "core/settings.hpp"
#include "numeric/blocks/block_planner.hpp"
#include "numeric/factors.hpp"
#include "solver/incomplete/located_plan.hpp"

namespace frond::detail {

// The boundaries of each frontal block's fronts, as positions in the whole matrix, or the fronts of
// incomplete factors. Only a `FrontTree` needs them, and the first makes them.
struct WholeBoundaries {
  std::once_flag made;
  std::vector<Array<Index>> of_block;
  AssemblyTree incomplete;
};

struct Planning {
  Kind kind = Kind::lu;      // the one planned for; either symmetric kind can use the other's plan
  bool from_values = false;  // whether a matching could weigh the entries
  std::shared_ptr<const Plan> plan;
  MatchingScales scales;
  // Either may stand in place of `plan`.
  std::shared_ptr<const LocatedPlan> incomplete = nullptr;
  std::shared_ptr<const BlockPlan> blocks = nullptr;
  std::shared_ptr<WholeBoundaries> boundaries = std::make_shared<WholeBoundaries>();
  std::optional<Lineage> lineage = std::nullopt;  // if there was an earlier analysis to start from

  // Of an exact planning.
  [[nodiscard]] std::span<const Index> row_order() const {
    return plan ? plan->row_order : blocks->row_order;
  }
  [[nodiscard]] std::span<const Index> column_order() const {
    return plan ? plan->column_order : blocks->column_order;
  }
  [[nodiscard]] Offset factor_nnz() const { return plan ? plan->factor_nnz : blocks->factor_nnz; }
  [[nodiscard]] double factor_flops() const {
    return plan ? plan->factor_flops : blocks->factor_flops;
  }
  [[nodiscard]] bool has_couplings() const { return blocks && blocks->coupling_nnz > 0; }
  [[nodiscard]] bool suits_gpu() const { return plan || blocks->suits_gpu; }
  [[nodiscard]] Ordering ordering() const { return plan ? plan->ordering : blocks->ordering; }
};

struct Interior;

struct AnalysisData {
  Options options;
  Context context;
  InputPattern input;
  std::shared_ptr<const Planning> planning;
  // For `Analysis::exact`: the kind that exact factors would have, and, in an incomplete analysis,
  // the magnitudes of the values if a matching needs them.
  Kind exact_kind = Kind::lu;
  std::shared_ptr<const Array<double>> magnitudes = nullptr;
  double known_noise = 0;  // the `noise_level` of the values, if the analysis saw any
  std::shared_ptr<const Interior> interior = nullptr;  // under `Options::schur`
};

// Throws `invalid_argument` if an order is given that does not suit a matrix of order n.
void check_given_order(const Settings& settings, Offset n);

// Checks the pattern, and the given order against it. It may lie in device memory.
InputPattern read_input(const PatternView& view, const Settings& settings, const Context& context);

// Whether exact factors for a GPU, of order n, are planned there too.
bool is_planned_on_device(const Settings& settings, Offset n);

// The same as `read_input`, but the pattern is then on the context's GPU unless that has no room.
// The host has a copy only if it had to read it.
InputPattern read_input_on_device(const PatternView& view, const Settings& settings,
                                  const Context& context);
// Puts a pattern that the host holds there too.
void copy_to_device(InputPattern& input, const Context& context);

struct PlanningGoal {
  Kind kind;
  Matching matching;
  bool complex;
  bool for_gpu;
  const Plan* earlier = nullptr;  // whose ordering may serve again
  int gpu_index = 0;
  // What the option `fronts` means if it is automatic.
  FrontChoice fronts = FrontChoice::always;
  std::span<const Index> joined = {};  // columns that must share a block
  Caution caution = Caution::none;
  const Precedent* precedent = nullptr;
  bool saw_values = false;  // even if there are no magnitudes, since they need no matching
};

// A GPU needs fronts, so only a factorization that may run on the host can do without.
inline FrontChoice front_choice(Device device) {
  return device == Device::cpu || device == Device::automatic ? FrontChoice::by_cost
                                                              : FrontChoice::always;
}

// `magnitudes` is empty for a pattern alone.
std::shared_ptr<const Planning> make_planning(const InputPattern& input,
                                              std::span<const double> magnitudes,
                                              const PlanningGoal& goal, const Settings& settings);

// Says what became of the earlier analysis, if there was one.
void note_lineage(const Planning& planning, std::vector<std::string>& notes);

// The two forms of LDL have one kind, and take the same room.
Kind kind_of(Method method);
Method method_of(Kind kind);

}  // namespace frond::detail
