#include "gpu/multifrontal/climber.hpp"

#include <algorithm>
#include <utility>

#include "gpu/runtime/backlog.hpp"

namespace frond::detail::gpu {
namespace {

const ClimbTally blank_tally;

}  // namespace

template <class T>
Climber<T>::Climber(const std::shared_ptr<Executor>& device, const ResidentTree& resident,
                    ClimbPlan plan)
    : device_(device),
      resident_(resident),
      stages_(std::move(plan.stages)),
      spare_bytes_(plan.spare_bytes),
      most_spare_bytes_(plan.most_spare_bytes),
      most_rows_(plan.most_rows),
      planned_(device, std::span<const ClimbFront>(plan.fronts)),
      starts_(device, std::span<const Index>(plan.starts)),
      entries_(device, plan.entry_count),
      contributions_(device, plan.contribution_count),
      places_(device, plan.contribution_count),
      arrivals_(device, plan.fronts.size()),
      factors_(device, plan.factor_bytes),
      tally_(device, std::as_bytes(std::span(&blank_tally, 1))) {
  const Offset most_shared_bytes = ClimbKernels<T>::prepare(resident.tree().lu);
  for (ClimbStage& stage : stages_) {
    stage.shared_bytes = std::min(stage.shared_bytes, most_shared_bytes);
  }
  // The first climb looks there for what the last one eliminated.
  device->clear(resident.fronts(), plan.fronts.size() * sizeof(Front));
  map_climb(job({}), device->context().stream());
}

template <class T>
ClimbJob Climber<T>::job(const Pivoting& pivoting) const {
  ClimbJob job{};
  static_cast<FactorJob&>(job) = resident_.job(pivoting, true);
  job.tally = tally_.findings<ClimbTally>();
  job.planned = planned_.data();
  job.factored = resident_.fronts();
  job.entries = entries_.data();
  job.contributions = address_of(contributions_.data());
  job.places = places_.data();
  job.arrivals = address_of(arrivals_.data());
  job.factors = address_of(factors_.data());
  job.spare = address_of(spare_.data());
  job.spare_bytes = static_cast<Offset>(spare_.size());
  job.most_rows = most_rows_;
  return job;
}

template <class T>
std::optional<Tally> Climber<T>::climb(const ScaledValues<T>& a, const Pivoting& pivoting,
                                       Condition condition, const Substitution<T>* scheduled) {
  const Stream stream = device_->context().stream();
  if (a.row_scale != input_.row_scale || a.column_scale != input_.column_scale) {
    const DeviceScope scope(device_->context().gpu_index());
    input_ = {nullptr, a.row_scale, a.column_scale};
    resident_.start(input_, stream);
  }
  while (spare_bytes_ <= most_spare_bytes_) {
    if (std::ssize(spare_) < spare_bytes_) {
      spare_ = {};
      spare_ = Buffer<std::byte>(device_, spare_bytes_);
    }
    if (std::exchange(counted_, true)) {
      device_->clear(arrivals_.data(), arrivals_.size() * sizeof(*arrivals_.data()));
    }
    ClimbJob job = this->job(pivoting);
    job.values = a.values;
    job.condition = condition;
    for (const ClimbStage& stage : stages_) {
      ClimbKernels<T>::climb(job, starts_.data(), stage, stream);
    }
    if (scheduled != nullptr) scheduled->invert_blocks(stream, &job.tally->deviated);
    tally_.post(sizeof(ClimbTally));
    Backlog::release();
    ClimbTally tally;
    tally_.collect(std::span(&tally, 1));
    if (tally.outgrown != 0) break;
    const auto taken = static_cast<Offset>(tally.spare_taken);
    counted_ = has_failed(tally) || taken > spare_bytes_;
    if (taken <= spare_bytes_) return tally;
    // The ancestors of the fronts that stopped have yet to ask.
    spare_bytes_ = 2 * taken;
  }
  return {};
}

template <class T>
void Climber<T>::read_shapes(FrontTable& table) const {
  Array<Index> eliminated(table.size());
  download(eliminated.data(), job({}).eliminated, eliminated.size(), device_->context().stream());
  set_shapes(table, eliminated);
}

#define FROND_INSTANTIATE(T) template class Climber<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
