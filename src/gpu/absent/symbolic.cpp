#include "gpu/symbolic/symbolic.hpp"

#include "gpu/absent/refusal.hpp"

namespace frond::detail::gpu {

std::shared_ptr<const DevicePattern> read_pattern(const PatternView& /*view*/,
                                                  const Context& /*context*/) {
  refuse_gpu();
}

std::unique_ptr<DevicePlanner> make_planner(const DevicePattern& /*pattern*/) {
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

#define FROND_INSTANTIATE(T) template struct ValueSurvey<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
