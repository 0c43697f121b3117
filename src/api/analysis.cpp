// The public `Analysis`.
#include <frond/analysis.hpp>

#include "core/message.hpp"
#include "solver/guard.hpp"
#include "solver/incomplete/planning.hpp"
#include "solver/planning/analysis.hpp"
#include "solver/planning/placement.hpp"
#include "solver/planning/precision.hpp"

namespace frond {

Analysis::Analysis(const PatternView& pattern, const Options& options, const Context& context)
    : data_(detail::analyse_pattern(pattern, options, context)) {}

template <Scalar T>
Analysis::Analysis(const MatrixView<T>& a, const Options& options, const Context& context)
    : data_(detail::analyse_matrix(a, options, context)) {}

Analysis Analysis::incomplete(int level) const {
  if (level < 0) detail::refuse({"the fill level is ", level, ", but must be at least 0"});
  return Analysis(detail::derive_analysis(*data_, permutation(), level));
}

Analysis Analysis::exact() const {
  return data_->planning->incomplete ? Analysis(detail::derive_analysis(*data_, permutation(), -1))
                                     : *this;
}

std::int64_t Analysis::n() const {
  return data_->input.n();
}

std::span<const std::int32_t> Analysis::permutation() const {
  const detail::Planning& planning = *data_->planning;
  return planning.incomplete ? planning.incomplete->column_order() : planning.column_order();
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
    if (data_->planning->incomplete) {
      detail::ReportData report = predict_incomplete(*data_, sizeof(T), detail::is_complex<T>);
      report.factor_precision = detail::precision_of<T>;
      note_lineage(*data_->planning, report.notes);
      return Report(std::move(report));
    }
    const auto work = detail::workload<T>(*data_->planning, context());
    detail::Placement placement = predict_placement(*data_, context(), work);
    detail::ReportData report = describe(data_->input, work);
    report.kind = data_->planning->kind;
    report.device = placement.device;
    const bool rounded = choose_precision(*data_, work, placement).single;
    report.factor_precision = rounded ? Precision::single : detail::precision_of<T>;
    const auto predict = rounded ? detail::predict_rounded_peak : detail::predict_peak;
    report.peak_host_bytes = predict(*data_, work, placement.device, Memory::host);
    report.peak_device_bytes = predict(*data_, work, placement.device, Memory::device);
    if (const auto spill = rounded ? std::nullopt : predict_spill(*data_, work, placement)) {
      report.peak_host_bytes = spill->host;
      report.peak_device_bytes = spill->device;
      if (const auto fronts = static_cast<std::int64_t>(spill->on_host.fronts); fronts > 0)
        report.notes.push_back(detail::oversize_note(fronts));
    }
    note_lineage(*data_->planning, report.notes);
    if (!placement.note.empty()) report.notes.push_back(std::move(placement.note));
    return Report(std::move(report));
  });
}

#define FROND_INSTANTIATE(T)                                                         \
  template Analysis::Analysis(const MatrixView<T>&, const Options&, const Context&); \
  template Report Analysis::report<T>() const;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
