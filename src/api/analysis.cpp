// The public `Analysis`: reads the pattern, finds which kind the values suit, and plans for it.
#include <frond/analysis.hpp>

#include <optional>

#include "api/guard.hpp"
#include "api/placement.hpp"
#include "api/planning.hpp"
#include "api/symmetry.hpp"
#include "core/message.hpp"
#include "core/scan.hpp"
#include "gpu/annotation.hpp"
#include "gpu/gpu.hpp"

namespace frond {
namespace detail {
namespace {

// Ordering an entry costs about as much as reading it this often.
constexpr double passes_in_an_analysis = 10;

// The host's copy of an index array in device memory.
class DownloadedIndices {
 public:
  DownloadedIndices(Executor& device, IndexView view) {
    view_ = view.width() == 4 ? fetch(device, view, narrow_) : fetch(device, view, wide_);
  }
  [[nodiscard]] IndexView view() const { return view_; }

 private:
  template <class I>
  static IndexView fetch(Executor& device, IndexView view, Array<I>& array) {
    // The copy is serial, so the pages are touched in parallel first.
    array = filled<I>(static_cast<Index>(view.size()), 0);
    device.copy(array.data(), static_cast<const I*>(view.data()), array.size());
    return array;
  }

  Array<std::int32_t> narrow_;
  Array<std::int64_t> wide_;
  IndexView view_;
};

InputPattern read_anywhere(const PatternView& view, const Context& context) {
  if (view.memory() == Memory::host) return read_pattern(view);
  const auto device = gpu::make_executor(context);
  const DownloadedIndices outer(*device, view.outer());
  const DownloadedIndices inner(*device, view.inner());
  const auto copy =
      PatternView(view.format(), view.n(), outer.view(), inner.view()).stored_as(view.storage());
  return read_pattern(view.base() == 1 ? copy.one_based() : copy);
}

void check_given_order(const Settings& settings, Offset n) {
  if (settings.ordering != Ordering::given) return;
  if (!settings.permutation) refuse({"the ordering is 'given', but no permutation has been set"});
  if (std::ssize(*settings.permutation) != n) {
    refuse({"the permutation has ", settings.permutation->size(),
            " elements, but the order of the matrix is ", n});
  }
}

void plan(AnalysisData& data, Kind kind, std::span<const double> magnitudes, bool complex) {
  const Settings& settings = data.options.settings();
  const Device device = data.context.device();
  const bool for_gpu = device == Device::automatic
                           ? likely_for_gpu(data.input.nnz) && gpu::device_count() > 0
                           : device != Device::cpu;
  data.planning =
      make_planning(data.input, magnitudes, {kind, settings.matching, complex, for_gpu}, settings);
}

void plan_from_pattern(AnalysisData& data, bool complex) {
  Kind kind = data.options.settings().kind;
  if (kind == Kind::automatic) kind = data.input.pattern.symmetric ? Kind::ldlt : Kind::lu;
  plan(data, kind, {}, complex);
}

template <class T>
void plan_from_values(AnalysisData& data, DenseView<const T> values) {
  check_values(data.input, values);
  Kind kind = data.options.settings().kind;
  // The values could change nothing, and `factor` checks their symmetry.
  if (kind == Kind::cholesky) return plan_from_pattern(data, is_complex<T>);

  const Site<T> host(data.context, Device::cpu, Settings());
  std::optional<ResidentMatrix<T>> a;
  a.emplace(host, data.input).load(values, true);
  const ValueFacts facts = a->inspect(kind != Kind::lu);
  // It is for `factor` to report such a value, as a status.
  if (facts.first_not_finite != none) return plan_from_pattern(data, is_complex<T>);

  const Symmetry symmetry = kind == Kind::lu ? Symmetry::general : find_symmetry(*a, facts, kind);
  if (symmetry != Symmetry::general && !data.input.pattern.symmetric) {
    pad_to_symmetric(data.input);
    a.emplace(host, data.input).load(values, true);
  }
  if (symmetry == Symmetry::general) kind = Kind::lu;
  if (kind == Kind::automatic) {
    const bool definite =
        symmetry == Symmetry::hermitian && facts.positive_diagonal && plausibly_definite(*a);
    kind = definite ? Kind::cholesky : Kind::ldlt;
  }
  const Array<double> magnitudes = kind == Kind::cholesky ? Array<double>() : a->magnitudes();
  a.reset();
  plan(data, kind, magnitudes, is_complex<T>);
}

template <class Planner>
std::shared_ptr<const AnalysisData> analyse(const PatternView& pattern, const Options& options,
                                            const Context& context, const Planner& planner) {
  const gpu::Annotation range("analyse");
  std::shared_ptr<AnalysisData> data;
  run_guarded(context, passes_in_an_analysis * static_cast<double>(pattern.nnz()), [&] {
    check_sizes(pattern);
    check_given_order(options.settings(), pattern.n());
    data = std::make_shared<AnalysisData>(
        AnalysisData{options, context, read_anywhere(pattern, context), nullptr});
    const Kind kind = options.settings().kind;
    if (kind == Kind::cholesky || kind == Kind::ldlt) pad_to_symmetric(data->input);
    planner(*data);
  });
  return data;
}

}  // namespace
}  // namespace detail

Analysis::Analysis(const PatternView& pattern, const Options& options, const Context& context)
    : data_(detail::analyse(pattern, options, context, [](detail::AnalysisData& data) {
        detail::plan_from_pattern(data, false);
      })) {}

template <Scalar T>
Analysis::Analysis(const MatrixView<T>& a, const Options& options, const Context& context)
    : data_(detail::analyse(a.pattern(), options, context, [&](detail::AnalysisData& data) {
        detail::plan_from_values(data, a.values());
      })) {}

std::int64_t Analysis::n() const {
  return data_->input.n();
}

std::span<const std::int32_t> Analysis::permutation() const {
  return data_->planning->plan->column_order;
}

const Options& Analysis::options() const {
  return data_->options;
}

const Context& Analysis::context() const {
  return data_->context;
}

template <Scalar T>
Report Analysis::report() const {
  return detail::guarded([&] {
    const auto work = detail::workload<T>(*data_->planning->plan, context());
    detail::Placement placement = predict_placement(*data_, context(), work);
    detail::ReportData report = describe(data_->input, work);
    report.kind = data_->planning->kind;
    report.device = placement.device;
    report.peak_host_bytes = predict_peak(*data_, work, placement.device, Memory::host);
    report.peak_device_bytes = predict_peak(*data_, work, placement.device, Memory::device);
    if (!placement.note.empty()) report.notes.push_back(std::move(placement.note));
    return Report(std::move(report));
  });
}

#define FROND_INSTANTIATE(T)                                                         \
  template Analysis::Analysis(const MatrixView<T>&, const Options&, const Context&); \
  template Report Analysis::report<T>() const;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
