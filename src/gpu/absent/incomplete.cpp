#include "gpu/absent/refusal.hpp"
#include "gpu/incomplete/factors.hpp"
#include "gpu/incomplete/setup/setup.hpp"

namespace frond::detail::gpu {

std::shared_ptr<const DevicePattern> read_rows(const PatternView& /*view*/,
                                               const Context& /*context*/) {
  refuse_gpu();
}

PlannedRows plan_rows(const DevicePattern& /*pattern*/, const IncompleteRequest& /*request*/,
                      Progress& /*progress*/) {
  refuse_gpu();
}

std::shared_ptr<const RowSchedule> schedule_rows(const std::shared_ptr<Executor>& /*device*/,
                                                 const IncompletePlan& /*plan*/) {
  refuse_gpu();
}

template <class T>
DiagonalFacts ValueSurvey<T>::compare_with_diagonal(const std::shared_ptr<Executor>& /*device*/,
                                                    const Csr<T>& /*a*/,
                                                    const Real<T>* /*row_norms*/) {
  refuse_gpu();
}

template <class T>
double ValueSurvey<T>::sum_of_squares(const std::shared_ptr<Executor>& /*device*/, Index /*n*/,
                                      const T* /*x*/) {
  refuse_gpu();
}

template <class T>
std::unique_ptr<IncompleteFactors<T>> make_incomplete_factors(
    const std::shared_ptr<Executor>& /*device*/,
    const std::shared_ptr<const RowSchedule>& /*schedule*/, Inversion /*inversion*/) {
  refuse_gpu();
}

#define FROND_INSTANTIATE(T)                                              \
  template struct ValueSurvey<T>;                                         \
  template std::unique_ptr<IncompleteFactors<T>> make_incomplete_factors( \
      const std::shared_ptr<Executor>&, const std::shared_ptr<const RowSchedule>&, Inversion);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
