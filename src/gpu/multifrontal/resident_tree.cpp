#include "gpu/multifrontal/resident_tree.hpp"

#include <algorithm>

#include "gpu/multifrontal/schedule/crowds.hpp"
#include "gpu/runtime/cuda.hpp"
#include "gpu/symbolic/front_lists.hpp"

namespace frond::detail::gpu {

ResidentTree::ResidentTree(const std::shared_ptr<Executor>& device, const Plan& plan, Method method,
                           Index front_count)
    : planned_here_(resident_plan(plan, device->context())),
      header_(device, 1),
      fronts_(device, front_count) {
  const auto allocate = [&](Index size) { return arrays_.emplace_back(device, size).data(); };
  const auto copy = [&](std::span<const Index> array) {
    return arrays_.emplace_back(device, array).data();
  };
  const auto copy_map = [&](const EntryMap& map) {
    return EntryArrays{copy(map.offsets), copy(map.entry), copy(map.place)};
  };
  const auto invert = [&](const Index* order) {
    Index* place = allocate(plan.tree.n());
    invert_order(order, plan.tree.n(), place, device->context().stream());
    return place;
  };
  job_.fronts = fronts_.data();
  if (const DevicePlan* here = planned_here_) {
    const auto arrays_of = [](const DevicePlan::Entries& map) {
      return EntryArrays{map.offsets.data(), map.entry.data(), map.place.data()};
    };
    job_.boundary = here->boundary_list.data();
    job_.relative = here->relative_list.data();
    job_.column_order = here->column_order.data();
    job_.row_order = here->row_order.size() > 0 ? here->row_order.data() : job_.column_order;
    job_.lower_entries = arrays_of(here->lower);
    job_.upper_entries = arrays_of(here->upper);
  } else {
    job_.boundary = copy(*plan.tree.boundary_list);
    job_.relative = copy(*plan.tree.relative_list);
    job_.row_order = copy(plan.row_order);
    job_.column_order = plan.symmetric ? job_.row_order : copy(plan.column_order);
    job_.lower_entries = copy_map(*plan.lower);
    job_.upper_entries = copy_map(*plan.upper);
  }
  job_.input = &header_.data()->input;
  job_.front_count = front_count;
  job_.n = plan.tree.n();
  job_.cholesky = method == Method::cholesky;
  job_.lu = method == Method::lu;
  job_.hermitian = method == Method::cholesky || method == Method::ldlh;
  job_.tally = &header_.data()->tally;
  job_.eliminated = allocate(job_.front_count);
  row_place_ = invert(job_.row_order);
  column_place_ = plan.symmetric ? row_place_ : invert(job_.column_order);
}

void ResidentTree::load_crowds(const std::shared_ptr<Executor>& device, const AssemblyTree& tree,
                               const FrontTable& table) {
  if (table.crowded.empty() || job_.crowd_starts != nullptr) return;
  if (planned_here_ != nullptr) {
    list_crowds(device, *planned_here_, table, crowd_starts_, crowd_columns_);
  } else {
    const CrowdLists lists(tree, table);
    crowd_starts_ = {device, std::span(lists.starts)};
    crowd_columns_ = {device, std::span(lists.columns)};
  }
  job_.crowd_starts = crowd_starts_.data();
  job_.crowd_columns = crowd_columns_.data();
}

void ResidentTree::start(const Input& input, Stream stream) const {
  const Header header{input, {}};
  upload(header_.data(), &header, 1, stream);
}

void ResidentTree::forgive(Stream stream) const {
  for (Index* flag : {&job_.tally->deviated, &job_.tally->not_finite}) {
    check(cudaMemsetAsync(flag, 0, sizeof(Index), stream));
  }
}

Tally ResidentTree::read_tally(Stream stream) const {
  Tally tally;
  download(&tally, job_.tally, 1, stream);
  return tally;
}

FactorJob ResidentTree::job(const Pivoting& pivoting, bool exploring) const {
  FactorJob job = job_;
  // Below 1/2 some symmetric pivot always passes, with room for rounding. LU is held to the same:
  // a step sees only 32 rows, so nearer 1 it would delay almost every column.
  constexpr double max_threshold = 0.45;
  job.threshold = std::min(pivoting.threshold, max_threshold);
  // Under a perturbation no pivot fails, so every factorization searches afresh.
  const bool reuses = !exploring && pivoting.perturbation == 0;
  job.reuse_threshold =
      reuses ? std::min(job.threshold, pivoting.reuse_threshold()) : job.threshold;
  job.null_tolerance = pivoting.null_tolerance;
  job.perturbation = pivoting.perturbation;
  job.rook = pivoting.rook && job.lu;
  job.exploring = exploring;
  return job;
}

}  // namespace frond::detail::gpu
