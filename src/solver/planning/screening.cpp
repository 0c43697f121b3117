// The host decides where a value is not finite, where symmetric values may lie on an unsymmetric
// pattern, and where a positive diagonal does not plainly bound the other entries.
#include "solver/planning/screening.hpp"

#include "core/tasks.hpp"
#include "gpu/symbolic/symbolic.hpp"
#include "numeric/matrix/symmetry.hpp"
#include "solver/open_target.hpp"

namespace frond::detail {

template <class T>
Screening screen_on_device(AnalysisData& data, DenseView<const T> values,
                           Array<double>& magnitudes) {
  const Settings& settings = data_of(data.options);
  const Kind asked = settings.kind;
  const Target<T> target(open_target<T>(data.context, Device::gpu));
  ResidentMatrix<T> a(target, data.input);
  a.load(values, true);
  const ValueFacts facts = a.inspect(asked != Kind::lu);
  if (facts.first_not_finite != none) return Screening::undecided;

  const bool may_pad = asked == Kind::automatic && !data.input.symmetric();
  const gpu::DiagonalFacts diagonal = gpu::ValueSurvey<T>::compare_with_diagonal(
      target.executor(), a.csr(), may_pad ? a.row_norms(Operation::plain) : nullptr);
  if (may_pad && !diagonal.lopsided) return Screening::undecided;
  const Symmetry symmetry =
      asked == Kind::lu ? Symmetry::general : find_symmetry(a, facts, asked, 0);
  data.known_noise = noise_level<T>(facts, symmetry, asked);
  if (asked == Kind::automatic && symmetry == Symmetry::hermitian && facts.positive_diagonal) {
    data.exact_kind = Kind::cholesky;
    return diagonal.bounds ? Screening::strong : Screening::undecided;
  }
  data.exact_kind = symmetry == Symmetry::general ? Kind::lu : Kind::ldlt;
  const bool strong = settings.matching != Matching::automatic
                          ? settings.matching != Matching::weighted
                      : symmetry == Symmetry::general ? diagonal.leads
                                                      : diagonal.suffices;
  if (strong) return Screening::strong;
  with_threads(thread_count(), [&] {
    if constexpr (std::is_same_v<T, double>) {
      // An incomplete analysis keeps them, and may save them.
      if (settings.fill_level < 0) magnitudes = target.download(a.csr().values, a.csr().nnz);
    }
    if (magnitudes.empty()) magnitudes = a.magnitudes();
  });
  return Screening::weak;
}

#define FROND_INSTANTIATE(T) \
  template Screening screen_on_device(AnalysisData&, DenseView<const T>, Array<double>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
