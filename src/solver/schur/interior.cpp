#include "solver/schur/interior.hpp"

#include "core/message.hpp"
#include "core/scan.hpp"
#include "solver/guard.hpp"
#include "solver/open/twin.hpp"
#include "solver/open_target.hpp"
#include "symbolic/lists.hpp"

namespace frond::detail {
namespace {

Pattern cut_out(const Pattern& whole, std::span<const Index> interface, Interior& interior) {
  Array<char> kept(whole.n(), 0);
  for (const Index i : interface) {
    if (i >= whole.n())
      refuse({"the Schur indices hold ", i, ", but the order of the matrix is ", whole.n()});
    kept[i] = 1;
  }
  Lists entries = collect_lists(whole.n(), [&](Index i, const auto& emit) {
    if (kept[i] != 0) return emit(0);
    for (Index e = whole.offsets[i]; e < whole.offsets[i + 1]; ++e) {
      if (kept[whole.columns[e]] == 0) emit(e);
    }
  });
  Pattern pattern{std::move(entries.offsets), Array<Index>(entries.items.size())};
  for_each_index(whole.n(), row_grain, [&](Index i) {
    for (Index k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k)
      pattern.columns[k] = kept[i] != 0 ? i : whole.columns[entries.items[k]];
  });
  interior.sources = std::move(entries.items);
  for (const Index i : interface) interior.diagonal.push_back(pattern.offsets[i]);
  return pattern;
}

EarlierAnalysis interior_of(EarlierAnalysis earlier) {
  if (earlier.data != nullptr && earlier.data->interior)
    earlier.data = earlier.data->interior->analysis.get();
  return earlier;
}

std::shared_ptr<const AnalysisData> split(const PatternView& view, const Options& options,
                                          const Context& context, const AnalyseInterior& analyse) {
  std::shared_ptr<AnalysisData> data;
  run_guarded(context, static_cast<double>(view.nnz() + 8 * view.n()), [&] {
    data = std::make_shared<AnalysisData>(
        AnalysisData{options, context, read_input(view, data_of(options), context), nullptr});
    attach_interior(*data, analyse);
  });
  return data;
}

}  // namespace

void attach_interior(AnalysisData& whole, const AnalyseInterior& analyse) {
  const Settings& settings = data_of(whole.options);
  if (settings.fill_level >= 0) refuse({"a Schur complement needs the exact factorization"});
  if (settings.apply_only)
    refuse({"a Schur complement needs the values, which the option apply_only does not keep"});
  auto interior = std::make_shared<Interior>();
  const Pattern pattern = cut_out(whole.input.pattern->by_row, *settings.schur, *interior);
  auto inner = std::const_pointer_cast<AnalysisData>(
      analyse(whole.input, *interior, csr(pattern.n(), pattern.offsets, pattern.columns),
              without_interface(whole.options)
                  .block_triangular(Use::never)
                  .factor_precision(Precision::double_)));
  inner->input.base = whole.input.base;
  whole.planning = inner->planning;
  interior->analysis = std::move(inner);
  whole.interior = std::move(interior);
}

template <class T>
InteriorValues<T>::InteriorValues(const Target<T>& target, const Interior& interior)
    : target_(target),
      sources_(target.executor(), std::span<const Index>(interior.sources)),
      diagonal_(target.executor(), std::span<const Index>(interior.diagonal)),
      values_(target.executor(), interior.sources.size()) {}

// The diagonal is as large as the largest entry, so that under no scaling does it look null.
template <class T>
DenseView<const T> InteriorValues<T>::take_from(const ResidentMatrix<T>& whole) {
  const Backend<T>& backend = target_.backend();
  const auto count = static_cast<Index>(values_.size());
  const auto set_diagonal = [&](double value) {
    if (diagonal_.size() == 0) return;
    const Array<T> entries(diagonal_.size(), T(static_cast<Real<T>>(value)));
    const Buffer<T> resident(target_.executor(), std::span<const T>(entries));
    backend.scatter(static_cast<Index>(entries.size()), diagonal_.data(), resident.data(),
                    values_.data());
  };
  double largest = 0;
  if (values_.size() > diagonal_.size()) {
    backend.gather({count, nullptr, sources_.data()}, whole.csr().values, values_.data());
    set_diagonal(0);
    backend.largest(count, values_.data(), {}, {&largest, 1});
  }
  set_diagonal(largest > 0 && largest < std::numeric_limits<Real<T>>::max() ? largest : 1);
  return target_.view(values_, count);
}

std::shared_ptr<const AnalysisData> analyse_interior(const PatternView& pattern,
                                                     const Options& options, const Context& context,
                                                     const EarlierAnalysis& earlier) {
  return split(pattern, options, context,
               [&](const InputPattern& /*whole*/, const Interior& /*interior*/,
                   const PatternView& inner, const Options& own) {
                 return analyse_pattern(inner, own, context, interior_of(earlier));
               });
}

template <class T>
std::shared_ptr<const AnalysisData> analyse_interior(const MatrixView<T>& a, const Options& options,
                                                     const Context& context,
                                                     const EarlierAnalysis& earlier) {
  const auto analyse = [&](const InputPattern& input, const Interior& interior,
                           const PatternView& inner, const Options& own) {
    check_values(input.value_count, a.values());
    const Target<T> host(open_target<T>(context, Device::cpu));
    ResidentMatrix<T> whole(host, input);
    whole.load(a.values(), true);
    InteriorValues<T> values(host, interior);
    return analyse_matrix(MatrixView<T>(inner, values.take_from(whole)), own, context,
                          interior_of(earlier));
  };
  return split(a.pattern(), options, context, analyse);
}

#define FROND_INSTANTIATE(T)                                     \
  template class InteriorValues<T>;                              \
  template std::shared_ptr<const AnalysisData> analyse_interior( \
      const MatrixView<T>&, const Options&, const Context&, const EarlierAnalysis&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
