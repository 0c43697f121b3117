#include "solver/incomplete/screening.hpp"

#include "gpu/incomplete/setup/setup.hpp"
#include "numeric/matrix/symmetry.hpp"
#include "solver/open_target.hpp"

namespace frond::detail {

template <class T>
bool screen_on_device(AnalysisData& data, DenseView<const T> values) {
  const Settings& settings = data_of(data.options);
  const Kind asked = settings.kind;
  const Target<T> target(open_target<T>(data.context, Device::gpu));
  ResidentMatrix<T> a(target, data.input);
  a.load(values, true);
  const ValueFacts facts = a.inspect(asked != Kind::lu);
  if (facts.first_not_finite != none) return false;

  const bool may_pad = asked == Kind::automatic && !data.input.pattern.symmetric;
  const gpu::DiagonalFacts diagonal = gpu::ValueSurvey<T>::compare_with_diagonal(
      target.executor(), a.csr(), may_pad ? a.row_norms(Operation::plain) : nullptr);
  if (may_pad && !diagonal.lopsided) return false;
  const Symmetry symmetry =
      asked == Kind::lu ? Symmetry::general : find_symmetry(a, facts, asked, 0);
  data.known_noise = noise_level<T>(facts, symmetry, asked);
  if (symmetry != Symmetry::general && !diagonal.bounds) return false;
  if (asked == Kind::automatic && symmetry == Symmetry::hermitian && facts.positive_diagonal) {
    data.exact_kind = Kind::cholesky;
    return true;
  }
  data.exact_kind = symmetry == Symmetry::general ? Kind::lu : Kind::ldlt;
  if (settings.matching != Matching::automatic) return settings.matching != Matching::weighted;
  return symmetry != Symmetry::general || diagonal.leads;
}

#define FROND_INSTANTIATE(T) template bool screen_on_device(AnalysisData&, DenseView<const T>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
