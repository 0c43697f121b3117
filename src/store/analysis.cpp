#include "store/analysis.hpp"

#include "core/message.hpp"
#include "solver/schur/interior.hpp"
#include "store/pattern.hpp"
#include "store/plan.hpp"

namespace frond::detail::store {
namespace {

// What the analysis has added to its options and its pattern.
void save_findings(const AnalysisData& analysis, Writer& file) {
  file.add("analysis", Record()
                           .text("exact_kind", to_string(analysis.exact_kind))
                           .real("noise", analysis.known_noise));
  if (analysis.magnitudes) file.borrow("analysis.magnitudes", *analysis.magnitudes);
  save_planning(*analysis.planning, "plan", file);
}

void load_findings(const Reader& file, AnalysisData& analysis) {
  const TwoWayPattern& pattern = *analysis.input.pattern;
  const Settings& settings = data_of(analysis.options);
  const Fields fields(file, "analysis");
  const Kind exact_kind = analysis.exact_kind = load_kind(fields, "exact_kind");
  analysis.known_noise = fields.size("noise");
  if (file.has("analysis.magnitudes")) {
    Array<double> magnitudes = file.array<double>("analysis.magnitudes", pattern.by_row.nnz());
    file.check(std::ranges::all_of(magnitudes, [](double x) { return x >= 0; }),
               "analysis.magnitudes", "has a number out of range");
    analysis.magnitudes = std::make_shared<const Array<double>>(std::move(magnitudes));
  }
  analysis.planning = load_planning(file, "plan", analysis.input, settings.fill_level >= 0);
  file.check(allows(settings, analysis.planning->kind) && allows(settings, exact_kind) &&
                 (exact_kind == Kind::lu || pattern.symmetric),
             "analysis", "is of a kind that its options or its pattern rule out");
}

}  // namespace

Record record_of(const Options& options) {
  const Options defaults;
  Record record;
  for (const OptionInfo& option : Options::table()) {
    const std::string value = options.get(option.name);
    if (value != defaults.get(option.name)) record.text(option.name, value);
  }
  return record;
}

Options load_options(const Reader& file, std::string_view section) {
  const Fields fields(file, section);
  Options options;
  try {
    for (const auto& [name, value] : fields.all()) options.set(name, value);
  } catch (const Error& error) {
    file.refuse(message({"has options that need a newer Frond, or is damaged: ", error.what()}));
  }
  return options;
}

void save_analysis(const AnalysisData& analysis, Writer& file) {
  const Settings& settings = data_of(analysis.options);
  file.add("options", record_of(analysis.options));
  if (settings.ordering == Ordering::given)
    file.borrow("options.permutation", *settings.permutation);
  save_pattern(analysis.input, file);
  if (!analysis.interior) return save_findings(analysis, file);
  const AnalysisData& inner = *analysis.interior->analysis;
  file.borrow("options.schur", *settings.schur);
  file.add("interior", Record().flag("padded", is_padded(inner.input)));
  save_findings(inner, file);
}

std::shared_ptr<const AnalysisData> load_analysis(const Reader& file, const Context& context) {
  const auto analysis = std::make_shared<AnalysisData>(
      AnalysisData{load_options(file, "options"), context, load_pattern(file), nullptr});
  const Index n = analysis->input.n();
  if (data_of(analysis->options).ordering == Ordering::given)
    analysis->options.permutation(file.permutation("options.permutation", n));
  if (!file.has("options.schur")) {
    load_findings(file, *analysis);
    return analysis;
  }
  const auto load_interior = [&](const InputPattern& /*whole*/, const Interior& /*interior*/,
                                 const PatternView& pattern, const Options& options) {
    auto inner = std::make_shared<AnalysisData>(
        AnalysisData{options, context, read_pattern(pattern), nullptr});
    if (Fields(file, "interior").flag("padded")) pad_to_symmetric(inner->input);
    load_findings(file, *inner);
    return inner;
  };
  file.blame("options.schur", [&] {
    analysis->options.schur(file.array<Index>("options.schur"));
    attach_interior(*analysis, load_interior);
  });
  return analysis;
}

}  // namespace frond::detail::store
