#include "solver/open/twin.hpp"

#include "solver/planning/analysis.hpp"

namespace frond::detail {

Context on_device(const Context& context, Device device) {
  return Context(device, context.gpu_index(), context.stream())
      .with_threads(context.threads())
      .with_allocator(context.allocator());
}

Options without_interface(Options options) {
  const_cast<Settings&>(data_of(options)).schur.reset();
  return options;
}

template <class T>
std::shared_ptr<const AnalysisData> analyse_own(const MatrixView<T>& a, int base,
                                                const Options& options, const Context& context) {
  auto data = std::const_pointer_cast<AnalysisData>(analyse_matrix(a, options, context));
  data->input.base = base;
  return data;
}

template <class T>
Twin<T>::Twin(const MatrixView<T>& a, int base, const Options& options, const Context& context,
              int strictness)
    : solver(
          analyse_own(a, base,
                      without_interface(options).progress({}).factor_precision(Precision::double_),
                      context),
          context) {
  for (int k = 0; k < strictness; ++k) solver.increase_quality();
  status = solver.factor(a.values());
}

template <class T>
const Twin<T>& twin_of(const Solver<T>& first, std::string_view call, const Options& options,
                       Device device, Lazy<Twin<T>>& kept) {
  const System<T>& system = first.with_values(call);
  const Pattern& pattern = first.input().pattern->by_row;
  const DenseView<const T> values(system.matrix.csr().values, pattern.nnz(), 1, pattern.nnz(),
                                  system.target.memory());
  return kept.get(first.values_version(), [&](std::unique_ptr<Twin<T>>& twin) {
    if (twin && twin->solver.fixed_settings().kind == data_of(options).kind &&
        twin->solver.context().device() == device) {
      twin->solver.options = without_interface(options).progress({});
      twin->status = twin->solver.factor(values);
      return;
    }
    twin.reset();
    const MatrixView<T> a(csr(pattern.n(), pattern.offsets, pattern.columns), values);
    twin = std::make_unique<Twin<T>>(a, first.input().base, options,
                                     on_device(first.context(), device));
  });
}

#define FROND_INSTANTIATE(T)                                                                  \
  template std::shared_ptr<const AnalysisData> analyse_own(const MatrixView<T>&, int,         \
                                                           const Options&, const Context&);   \
  template struct Twin<T>;                                                                    \
  template const Twin<T>& twin_of(const Solver<T>&, std::string_view, const Options&, Device, \
                                  Lazy<Twin<T>>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
