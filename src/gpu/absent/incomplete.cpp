#include "gpu/absent/refusal.hpp"
#include "gpu/incomplete/factors.hpp"
#include "gpu/incomplete/setup/setup.hpp"

namespace frond::detail::gpu {

PlannedRows plan_rows(const DevicePattern& /*pattern*/, const IncompleteRequest& /*request*/,
                      Progress& /*progress*/) {
  refuse_gpu();
}

std::shared_ptr<const RowSchedule> schedule_rows(const std::shared_ptr<Executor>& /*device*/,
                                                 const IncompletePlan& /*plan*/) {
  refuse_gpu();
}

template <class T>
std::unique_ptr<IncompleteFactors<T>> make_incomplete_factors(
    const std::shared_ptr<Executor>& /*device*/,
    const std::shared_ptr<const RowSchedule>& /*schedule*/, Inversion /*inversion*/) {
  refuse_gpu();
}

#define FROND_INSTANTIATE(T)                                              \
  template std::unique_ptr<IncompleteFactors<T>> make_incomplete_factors( \
      const std::shared_ptr<Executor>&, const std::shared_ptr<const RowSchedule>&, Inversion);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
