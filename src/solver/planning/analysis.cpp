#include "solver/planning/analysis.hpp"

#include <optional>

#include "core/arena.hpp"
#include "core/costs.hpp"
#include "core/message.hpp"
#include "core/room.hpp"
#include "core/scan.hpp"
#include "gpu/annotation.hpp"
#include "gpu/cards/machine.hpp"
#include "gpu/gpu.hpp"
#include "numeric/matching/row_matching.hpp"
#include "numeric/matching/symmetric_matching.hpp"
#include "numeric/matrix/symmetry.hpp"
#include "numeric/replanner.hpp"
#include "solver/guard.hpp"
#include "solver/incomplete/planning.hpp"
#include "solver/open_target.hpp"
#include "solver/planning/placement.hpp"
#include "solver/planning/screening.hpp"
#include "solver/schur/interior.hpp"

namespace frond::detail {
namespace {

// How many entries could be read in the time that more threads may save. A dissection is parallel
// throughout. Other analyses, on public matrices, are slower on two cores than on one until the
// entries and eight times the rows come to about 100,000.
double shared_work(double n, double nnz, const Settings& settings) {
  return settings.ordering == Ordering::nd ? cost::passes_in_an_analysis * nnz : nnz / 2 + 4 * n;
}

// What a first solution holds at the least, from the sparsest public matrices.
std::size_t least_bytes(const PatternView& pattern) {
  return 90 * pattern.n() + (pattern.storage() == Storage::full ? 28 : 52) * pattern.nnz();
}

// The same for what exact factors on the host add to their analysis.
std::size_t least_bytes_to_factor(const AnalysisData& data) {
  const Planning& planning = *data.planning;
  const bool fronts = planning.plan || !planning.blocks->has_large_scalar_block;
  return 50 * Offset{data.input.n()} + 8 * Offset{data.input.nnz} +
         (fronts ? 9 : 12) * planning.factor_nnz();
}

bool is_incomplete(const AnalysisData& data) {
  return data_of(data.options).fill_level >= 0;
}

// A GPU can be planned for where there is none. If it fails, it is for `factor` to say so.
bool plans_on_device(const Settings& settings, const Context& context, Offset n, Offset nnz) {
  if (nnz == 0 || !is_planned_on_device(settings, n) || !is_for_gpu(settings, context, nnz) ||
      !gpu::is_usable(context.gpu_index()))
    return false;
  try {
    return gpu::free_bytes(context) > 0;
  } catch (const Error&) {
    return false;
  }
}

// One with no plan if the earlier analysis was made for other ends, and its order might be worse.
Precedent precedent_for(const AnalysisData& data, const EarlierAnalysis& earlier) {
  const Planning& planning = *earlier.data->planning;
  const Settings& before = data_of(earlier.data->options);
  const Settings& now = data_of(data.options);
  const bool suits = !before.schur && is_for_gpu(*earlier.data) == is_for_gpu(data) &&
                     before.ordering == now.ordering &&
                     before.ordering_effort >= now.ordering_effort &&
                     before.expected_factorizations >= now.expected_factorizations;
  return {&*earlier.data->input.pattern, suits ? planning.plan.get() : nullptr,
          suits ? planning.blocks.get() : nullptr, earlier.index,
          planning.lineage ? planning.lineage->wear : 0};
}

void plan(AnalysisData& data, Kind kind, std::span<const double> magnitudes, bool complex,
          const EarlierAnalysis& earlier = {}, bool saw_values = false) {
  const Settings& settings = data_of(data.options);
  PlanningGoal goal{kind,
                    settings.matching,
                    complex,
                    is_for_gpu(data),
                    nullptr,
                    data.context.gpu_index(),
                    front_choice(data.context.device())};
  if (is_incomplete(data)) {
    Planning planning = *incomplete_planning(data.input, settings, kind,
                                             incomplete_request(settings, kind, goal.for_gpu, {}));
    if (earlier.data != nullptr) planning.lineage.emplace();
    data.planning = std::make_shared<const Planning>(std::move(planning));
    return;
  }
  std::optional<Precedent> precedent;
  goal.saw_values = saw_values;
  if (!data.input.on_device &&
      plans_on_device(settings, data.context, data.input.n(), data.input.nnz))
    copy_to_device(data.input, data.context);
  // A GPU plans afresh in about the time that the host would take to fetch and revise its plan.
  if (earlier.data != nullptr)
    goal.precedent =
        &precedent.emplace(data.input.on_device ? Precedent{} : precedent_for(data, earlier));
  data.planning = make_planning(data.input, magnitudes, goal, settings);
}

void plan_from_pattern(AnalysisData& data, bool complex, const EarlierAnalysis& earlier) {
  Kind kind = data.exact_kind = data_of(data.options).kind;
  if (kind == Kind::automatic) {
    kind = data.exact_kind = data.input.symmetric() ? Kind::ldlt : Kind::lu;
    if (kind == Kind::ldlt && is_incomplete(data)) kind = Kind::cholesky;
  }
  plan(data, kind, {}, complex, earlier);
}

// The kind of exact factors that the values suit, or none if one of them is not finite. The
// pattern is left padded only if they are symmetric.
template <class T>
std::optional<Kind> kind_for_values(AnalysisData& data, const Target<T>& host,
                                    DenseView<const T> values, Kind asked,
                                    std::optional<ResidentMatrix<T>>& a) {
  InputPattern& input = data.input;
  const auto load = [&] { a.emplace(host, input).load(values, true); };
  load();
  std::optional<InputPattern> unpadded;
  if (asked == Kind::automatic && !input.symmetric() && could_be_symmetric(*a)) {
    unpadded = input;
    pad_to_symmetric(input);
    load();
  }
  const ValueFacts facts = a->inspect(asked != Kind::lu, asked == Kind::automatic);
  if (facts.first_not_finite != none) return std::nullopt;
  const Symmetry symmetry =
      asked == Kind::lu ? Symmetry::general : find_symmetry(*a, facts, asked, 0);
  data.known_noise = noise_level<T>(facts, symmetry, asked);
  if (symmetry == Symmetry::general && unpadded) {
    input = std::move(*unpadded);
    load();
  }
  if (symmetry == Symmetry::general) return Kind::lu;
  const bool definite = asked == Kind::automatic && symmetry == Symmetry::hermitian &&
                        facts.positive_diagonal && plausibly_definite(*a);
  return definite ? Kind::cholesky : Kind::ldlt;
}

// Whether the magnitudes would change the plan of exact factors.
bool guide_a_matching(const AnalysisData& data, std::span<const double> magnitudes) {
  const TwoWayPattern& pattern = *data.input.pattern;
  const Matching matching = data_of(data.options).matching;
  if (matching != Matching::automatic) return matching == Matching::weighted;
  return data.exact_kind == Kind::lu ? !diagonal_leads(pattern, magnitudes)
                                     : !diagonal_suffices(pattern.by_row, magnitudes);
}

// Incomplete LDL^T cannot pivot, so an indefinite matrix gets LU, whose rows can be matched.
Kind incomplete_kind(Kind asked, Kind exact_kind) {
  return asked == Kind::automatic && exact_kind == Kind::ldlt ? Kind::lu : exact_kind;
}

// For the `exact_kind`. The magnitudes are empty if the values are known to need no matching.
void plan_from_magnitudes(AnalysisData& data, Array<double> magnitudes, bool complex,
                          const EarlierAnalysis& earlier) {
  if (!is_incomplete(data))
    return plan(data, data.exact_kind, magnitudes, complex, earlier,
                data.exact_kind != Kind::cholesky && data.input.nnz > 0);
  if (!magnitudes.empty() && guide_a_matching(data, magnitudes))
    data.magnitudes = std::make_shared<const Array<double>>(std::move(magnitudes));
  plan(data, incomplete_kind(data_of(data.options).kind, data.exact_kind), {}, complex, earlier);
}

template <class T>
void plan_from_host_values(AnalysisData& data, DenseView<const T> values,
                           const EarlierAnalysis& earlier) {
  const Kind asked = data_of(data.options).kind;
  const Target<T> host(open_target<T>(data.context, Device::cpu));
  std::optional<ResidentMatrix<T>> a;
  const std::optional<Kind> kind = kind_for_values(data, host, values, asked, a);
  // It is for `factor` to report a value that is not finite, as a status.
  if (!kind) return plan_from_pattern(data, is_complex<T>, earlier);
  data.exact_kind = *kind;
  if constexpr (std::is_same_v<T, double>) {
    // Planning ignores signs, so these values need no copy.
    const std::span<const double> own(a->csr().values, a->csr().nnz);
    if (kind != Kind::cholesky && !is_incomplete(data))
      return plan(data, *kind, own, false, earlier);
  }
  Array<double> magnitudes = kind == Kind::cholesky ? Array<double>() : a->magnitudes();
  a.reset();
  plan_from_magnitudes(data, std::move(magnitudes), is_complex<T>, earlier);
}

template <class T>
void plan_from_values(AnalysisData& data, DenseView<const T> values,
                      const EarlierAnalysis& earlier) {
  check_values(data.input.value_count, values);
  const Kind asked = data_of(data.options).kind;
  // The values could change nothing, and `factor` checks their symmetry.
  if (asked == Kind::cholesky || (asked != Kind::automatic && is_incomplete(data) &&
                                  data_of(data.options).matching == Matching::none)) {
    return plan_from_pattern(data, is_complex<T>, earlier);
  }

  Array<double> magnitudes;
  const Screening screening =
      data.input.on_device
          ? if_there_is_room([&] { return screen_on_device(data, values, magnitudes); })
          : Screening::undecided;
  if (screening == Screening::undecided)
    return with_threads(thread_count(), [&] { plan_from_host_values(data, values, earlier); });
  plan_from_magnitudes(data, std::move(magnitudes), is_complex<T>, earlier);
}

// Whether a pattern is read where it will be planned.
bool is_read_on_device(const PatternView& view, const Settings& settings, const Context& context) {
  if (settings.fill_level >= 0) return may_stay_on_device(view, settings, context);
  return plans_on_device(settings, context, view.n(), view.nnz());
}

template <class Planner>
std::shared_ptr<const AnalysisData> analyse(const PatternView& pattern, const Options& options,
                                            const Context& context, const Planner& planner) {
  const gpu::Annotation range("analyse");
  std::shared_ptr<AnalysisData> data;
  const Settings& settings = data_of(options);
  const bool on_device = is_read_on_device(pattern, settings, context);
  const auto body = [&] {
    check_sizes(pattern);
    const ArenaScope arena(on_device ? 0 : least_bytes(pattern));
    data = std::make_shared<AnalysisData>(AnalysisData{
        options, context,
        (on_device ? read_input_on_device : read_input)(pattern, settings, context), nullptr});
    if (settings.kind == Kind::cholesky || settings.kind == Kind::ldlt)
      pad_to_symmetric(data->input);
    planner(*data);
    if (!is_incomplete(*data) && !is_for_gpu(*data)) arena.expect(least_bytes_to_factor(*data));
  };
  const int threads = team_size(context, shared_work(pattern.n(), pattern.nnz(), settings));
  guarded([&] { (on_device ? with_threads_on_call : with_threads)(threads, body); });
  return data;
}

}  // namespace

std::shared_ptr<const AnalysisData> analyse_pattern(const PatternView& pattern,
                                                    const Options& options, const Context& context,
                                                    const EarlierAnalysis& earlier) {
  if (data_of(options).schur) return analyse_interior(pattern, options, context, earlier);
  return analyse(pattern, options, context,
                 [&](AnalysisData& data) { plan_from_pattern(data, false, earlier); });
}

template <class T>
std::shared_ptr<const AnalysisData> analyse_matrix(const MatrixView<T>& a, const Options& options,
                                                   const Context& context,
                                                   const EarlierAnalysis& earlier) {
  if (data_of(options).schur) return analyse_interior(a, options, context, earlier);
  return analyse(a.pattern(), options, context,
                 [&](AnalysisData& data) { plan_from_values(data, a.values(), earlier); });
}

std::shared_ptr<const AnalysisData> derive_analysis(const AnalysisData& given,
                                                    std::span<const Index> order, int level) {
  if (given.interior) refuse({"a Schur complement needs the exact factorization"});
  std::shared_ptr<AnalysisData> data;
  const double work = shared_work(given.input.n(), given.input.nnz, data_of(given.options));
  run_guarded(given.context, work, [&] {
    const Options options =
        Options(given.options).drop_tolerance(-1).fill_level(level).permutation(order);
    data =
        std::make_shared<AnalysisData>(AnalysisData{options, given.context, given.input, nullptr});
    data->exact_kind = given.exact_kind;
    data->known_noise = given.known_noise;
    if (level < 0) {
      return plan(*data, given.exact_kind,
                  given.magnitudes ? *given.magnitudes : std::span<const double>(), false);
    }
    data->magnitudes = given.magnitudes;
    const Planning& planning = *given.planning;
    // `factor` goes on from incomplete Cholesky to LU where the values demand it.
    const bool automatic = data_of(options).kind == Kind::automatic;
    const Kind kind = automatic && planning.kind == Kind::ldlt ? Kind::cholesky : planning.kind;
    if (planning.incomplete) return plan(*data, kind, {}, false);
    Array<Index> row_of_column(given.input.n());
    for_each_index(given.input.n(), item_grain, [&](Index k) {
      row_of_column[planning.column_order()[k]] = planning.row_order()[k];
    });
    data->planning =
        incomplete_planning(data->input, data_of(options), kind,
                            incomplete_request(data_of(options), kind, false, row_of_column));
  });
  return data;
}

#define FROND_INSTANTIATE(T)                                   \
  template std::shared_ptr<const AnalysisData> analyse_matrix( \
      const MatrixView<T>&, const Options&, const Context&, const EarlierAnalysis&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
