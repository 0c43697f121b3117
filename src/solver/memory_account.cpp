#include "solver/memory_account.hpp"

#include "gpu/multifrontal/schedule/prediction.hpp"
#include "numeric/multifrontal/stored_front.hpp"
#include "solver/planning/placement.hpp"

namespace frond::detail {
namespace {

template <class... Arrays>
Offset bytes_of(const Arrays&... arrays) {
  return (static_cast<Offset>(std::span(arrays).size_bytes()) + ...);
}

Offset pattern_bytes(const InputPattern& input) {
  const TwoWayPattern& pattern = input.pattern.so_far();
  return bytes_of(pattern.by_row.offsets, pattern.by_row.columns, pattern.transposed.offsets,
                  pattern.transposed.columns, pattern.row_entry, input.source_offsets,
                  input.sources.so_far());
}

Offset plan_bytes(const Plan& plan) {
  const AssemblyTree& tree = plan.tree;
  const EntryMap& lower = plan.lower.so_far();
  const EntryMap& upper = plan.upper.so_far();
  return bytes_of(plan.row_order, plan.column_order, tree.first, tree.parent, tree.child_offsets,
                  tree.child_list, tree.boundary_offsets, tree.boundary_list.so_far(),
                  tree.relative_list.so_far(), lower.offsets, lower.entry, lower.place,
                  upper.offsets, upper.entry, upper.place);
}

Offset plan_bytes(const Planning& planning) {
  Offset bytes = bytes_of(planning.scales.rows, planning.scales.columns);
  if (planning.plan) return bytes + plan_bytes(*planning.plan);
  const BlockPlan& plan = *planning.blocks;
  for (const FrontalBlock& block : plan.frontal) bytes += plan_bytes(*block.plan);
  return bytes + bytes_of(plan.row_order, plan.column_order, plan.first, plan.frontal);
}

}  // namespace

template <class T>
Profile::Bytes account_for_memory(const ExactSolver<T>& solver, Offset factor_bytes,
                                  Offset stored_bytes, Offset apply_bytes) {
  const Report report = solver.report();
  const Planning& planning = solver.planning();
  const InputPattern& input = solver.input();
  const bool on_host = solver.memory() == Memory::host;
  const Offset peak = factor_bytes + apply_bytes;
  const Offset entry = solver.in_single() ? sizeof(Single<T>) : sizeof(T);

  Profile::Bytes bytes{.pattern = pattern_bytes(input), .plan = plan_bytes(planning)};
  bytes.factors = std::min(report.factor_nnz() * entry, stored_bytes);
  bytes.zeros = stored_bytes - bytes.factors;
  if (on_host) {
    bytes.descriptors = report.front_count() * sizeof(host::StoredFront<T>);
    if (const BlockPlan* plan = planning.blocks.get())
      bytes.descriptors += (plan->scalar.lower + plan->scalar.upper) * sizeof(Index);
  }
  const bool borrowed = on_host && solver.fixed_settings().apply_only && input.in_order();
  bytes.matrix =
      input.padded_nnz() * ((borrowed ? 0 : sizeof(T)) + (solver.in_single() ? entry : 0));
  bytes.vectors = 2 * input.n() * sizeof(Real<T>) + apply_bytes;
  const Offset rest = peak - stored_bytes - bytes.matrix - bytes.vectors;
  if (!on_host) {
    std::size_t indices = matrix_bytes(input, 0, is_complex<T>, Memory::device);
    for (const Workload& tree : trees_of(workload<T>(planning, solver.context())))
      indices += gpu::resident_bytes(tree.plan);
    bytes.descriptors = std::clamp<Offset>(rest, 0, static_cast<Offset>(indices));
  }
  bytes.working = rest - bytes.descriptors;
  return bytes;
}

#define FROND_INSTANTIATE(T) \
  template Profile::Bytes account_for_memory(const ExactSolver<T>&, Offset, Offset, Offset);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
