#include "distributed/state.hpp"

#include <algorithm>

#include "core/message.hpp"
#include "distributed/lent_cores.hpp"
#include "numeric/matrix/symmetry.hpp"
#include "solver/rank/thresholds.hpp"
#include "solver/solver.hpp"
#include "solver/workspace.hpp"

namespace frond::detail::mpi {
namespace {

// One process gains from a second core from about so many entries on.
constexpr Index least_nnz_to_lend = 100'000;

// The ranks share exact factors, in the matrix's own precision.
template <class T>
Options supported(const Options& options, Offset n) {
  const Settings& settings = data_of(options);
  const std::pair<bool, const char*> unsupported[] = {
      {settings.fill_level >= 0, "incomplete factors"},
      {settings.schur != nullptr, "Schur complement"},
      {settings.apply_only, "option apply_only"},
      {settings.factor_precision == Precision::single && !is_single<T>,
       "factors in a lower precision"}};
  for (const auto& [asked, what] : unsupported) {
    if (asked) refuse({"a distributed factorization has no ", what});
  }
  if (settings.ordering == Ordering::given &&
      (!settings.permutation || std::ssize(*settings.permutation) != n)) {
    refuse({"the ordering is 'given', so the first rank needs a permutation of all ", n, " rows"});
  }
  return Options(options).factor_precision(is_single<T> ? Precision::single : Precision::double_);
}

template <class T>
void copy(DenseView<const T> from, DenseView<T> to) {
  for (Offset c = 0; c < from.columns(); ++c)
    std::copy_n(from.column(c), from.rows(), to.column(c));
}

// The first failure, and the worst of each measure.
void add(const Status& part, Offset label, StatusData& whole) {
  if (whole.code == StatusCode::success && !part) {
    whole.code = part.code();
    whole.index = part.index();
    whole.message = part.message();
    if (label != none) whole.message += message({" (right-hand side ", label, ")"});
  }
  whole.backward_error = std::max(whole.backward_error, part.backward_error());
  whole.scaled_residual = std::max(whole.scaled_residual, part.scaled_residual());
  whole.refinement_steps = std::max(whole.refinement_steps, part.refinement_steps());
  if (!(part.forward_error() <= whole.forward_error) && !std::isnan(whole.forward_error))
    whole.forward_error = part.forward_error();
}

}  // namespace

template <class T>
State<T>::State(const Options& options, const Context& context)
    : service(ranks, context, data_of(options)),
      context_(Context::cpu().with_threads(context.threads())) {}

template <class T>
void State<T>::analyse(const MatrixView<T>& rows, const Options& options) {
  run([&] {
    Kind kind = data_of(options).kind;
    tolerances_ = Tolerances<T>(data_of(options));
    ranks.broadcast(kind);
    ranks.broadcast(tolerances_);
    service.matrix.read(rows, kind);
    RowBlock& block = service.matrix.block();
    std::shared_ptr<AnalysisData> data;
    ranks.together([&] {
      const Options used = ranks.is_first() ? supported<T>(options, block.rows.total()) : options;
      data = std::make_shared<AnalysisData>(AnalysisData{used, context_, {}, nullptr});
    });
    data->input.nnz = static_cast<Index>(block.nnz);
    data->input.base = block.base;
    if (ranks.is_first()) service.pattern = &data->input.pattern.edit();
    block.gather(ranks, service.pattern);
    plan(*data);
    service.lead([&] {
      Solver<T>& solver = data_of(solver_.emplace(Analysis(data)));
      solver.work_through(make_target(service));
      service.partition = &solver.system()->partition;
    });
  });
}

template <class T>
void State<T>::plan(AnalysisData& data) {
  Array<double> magnitudes;
  service.lead([&] { magnitudes = choose_kind(data); });
  const auto order = [&] {
    if (data.exact_kind != Kind::lu) {
      if (data_of(data.options).fronts == Use::never)
        refuse({"a distributed factorization has no symmetric elimination without fronts"});
      data.options.fronts(Use::always);
    }
    const Settings& settings = data_of(data.options);
    PlanningGoal goal{data.exact_kind, settings.matching, is_complex<T>, false};
    goal.fronts = FrontChoice::by_cost;
    // The list of opposite entries is a fifth of this rank's peak. Without it, a plan takes each
    // entry from the other triangle, which real Cholesky may. The solver only asks if there is one.
    Array<Index>& opposites = data.input.pattern.edit().row_entry;
    const bool spared = !is_complex<T> && goal.kind == Kind::cholesky && opposites.size() > 1;
    if (spared) opposites = Array<Index>();
    data.planning = make_planning(data.input, magnitudes, goal, settings);
    if (spared) opposites.assign(1, none);
  };
  if (data.input.nnz < least_nnz_to_lend) return service.lead(order);
  run_on_lent_cores(ranks, context_.threads(), order);
}

// As the analysis of one process does. It is for `factor` to report a value that is not finite.
// Returns the magnitudes, if a matching may need them.
template <class T>
Array<double> State<T>::choose_kind(AnalysisData& data) {
  const Settings& settings = data_of(data.options);
  const Kind asked = settings.kind;
  const bool symmetric = data.input.symmetric();
  Kind kind = asked != Kind::automatic ? asked : symmetric ? Kind::ldlt : Kind::lu;
  Array<double> magnitudes;
  const Target<T> target(make_target(service));
  const ResidentMatrix<T> a(target, data.input);
  const ValueFacts facts = asked == Kind::cholesky ? ValueFacts() : a.inspect(asked != Kind::lu);
  if (asked != Kind::cholesky && facts.first_not_finite == none) {
    const Symmetry symmetry =
        asked == Kind::lu ? Symmetry::general : find_symmetry(a, facts, asked, 0);
    data.known_noise = noise_level<T>(facts, symmetry, asked);
    if (symmetry == Symmetry::general) kind = Kind::lu;
    if (asked == Kind::automatic && symmetry == Symmetry::hermitian && facts.positive_diagonal) {
      Operands<T> plausible;
      service.ask({Task::plausibly_definite}, plausible);
      if (plausible.number != 0) kind = Kind::cholesky;
    }
    if (kind != Kind::cholesky && settings.matching != Matching::none) magnitudes = a.magnitudes();
  }
  data.exact_kind = kind;
  return magnitudes;
}

template <class T>
Status State<T>::factor(DenseView<const T> values) {
  Status status;
  run([&] {
    // Values that are refused leave the factors as they were.
    ranks.together([&] { service.matrix.check(values); });
    standing_ = {};
    service.matrix.load(values);
    Standing standing;
    service.lead([&] {
      status = solver_->factor({});
      if (!status && status.code() != StatusCode::singular) return;
      const System<T>& system = data_of(*solver_).factored();
      standing = {true, system.summary.null_pivots.empty() && system.doubt <= notable_doubt,
                  system.partition.rows(Operation::plain).count == 1};
    });
    ranks.broadcast(standing);
    status = share(status);
    standing_ = standing;
  });
  return status;
}

template <class T>
Status State<T>::share(const Status& status) {
  struct {
    StatusCode code;
    std::int64_t index;
    std::array<double, 3> errors;
    int steps;
  } head{status.code(),
         status.index(),
         {status.backward_error(), status.scaled_residual(), status.forward_error()},
         status.refinement_steps()};
  ranks.broadcast(head);
  StatusData data{head.code,      head.index,     {},        head.errors[0],
                  head.errors[1], head.errors[2], head.steps};
  if (head.code == StatusCode::success) return Status(data);
  ranks.together([&] { data.message = status.message(); });
  ranks.broadcast_list(data.message);
  Status shared;
  ranks.together([&] { shared = Status(std::move(data)); });
  return shared;
}

template <class T>
void State<T>::check_factored() const {
  if (!standing_.usable)
    refuse({"there are no factors: `factor` has not been called, or the last values failed"});
}

// Returns whether there is anything to solve.
template <class T>
bool State<T>::check(DenseView<const T> b, DenseView<const T> x) {
  check_factored();
  Offset columns = b.columns();
  ranks.broadcast(columns);
  ranks.together([&] {
    check_blocks<T>(b, x, service.matrix.block().own.size());
    if (b.columns() != columns)
      refuse({"there are ", b.columns(), " right-hand sides, but the first rank has ", columns});
    if (b.memory() != Memory::host || x.memory() != Memory::host)
      refuse({"the vectors must lie in host memory"});
  });
  return columns > 0 && service.matrix.block().rows.total() > 0;
}

template <class T>
void State<T>::apply(DenseView<const T> b, DenseView<T> x, Operation operation) {
  if (!check(b, x)) return;
  ranks.broadcast(operation);
  run([&] {
    for (Offset first = 0; first < b.columns(); first += widest_apply) {
      const Offset count = std::min<Offset>(widest_apply, b.columns() - first);
      service.factors().apply(operation, columns_of(b, first, count), columns_of(x, first, count));
    }
  });
}

template <class T>
Status State<T>::solve(DenseView<const T> b, DenseView<T> x, Operation operation) {
  if (!check(b, x)) return {};
  ranks.broadcast(operation);
  StatusData whole{.forward_error = 0};
  run([&] {
    for (Offset first = 0; first < b.columns(); first += widest_apply) {
      const Offset count = std::min<Offset>(widest_apply, b.columns() - first);
      solve_chunk(columns_of(b, first, count), columns_of(x, first, count), operation,
                  b.columns() > 1 ? first + service.matrix.block().base : none, whole);
    }
  });
  Status status;
  ranks.together([&] { status = Status(std::move(whole)); });
  return status;
}

// The usual solve gathers nothing: the ranks apply the factors, refine at most once, and all see
// the same norms. Columns that those do not prove right are solved again by the first rank.
template <class T>
void State<T>::solve_chunk(DenseView<const T> given, DenseView<T> result, Operation operation,
                           Offset label, StatusData& whole) {
  RowMatrix<T>& matrix = service.matrix;
  const auto count = static_cast<Index>(given.columns());
  std::array<ResidualNorms, widest_apply> storage;
  const std::span norms = std::span(storage).first(count);
  const auto settled = [&](const ResidualNorms& column) {
    return standing_.plain && tolerances_.settle(column, matrix.block().rows.total(),
                                                 [&] { return standing_.connected; });
  };
  const auto [b, x, r] = service.vectors(count);
  int steps = 0;
  if (standing_.plain) {
    copy<T>(given, matrix.own(b));
    service.factors().apply(operation, given, matrix.own(x));
    matrix.residual(operation, tolerances_.backward_error, b, x, r, norms);
    const auto improvable = [&](const ResidualNorms& column) {
      return !tolerances_.every_row_passes(column) && column.not_finite == 0;
    };
    if (tolerances_.max_steps > 0 && std::ranges::any_of(norms, improvable)) {
      steps = 1;
      service.factors().apply(operation, matrix.own(r), matrix.own(r));
      for (Index c = 0; c < count; ++c) {
        if (!improvable(norms[c])) continue;
        matrix.host().backend().combine(given.rows(), T(1), matrix.own(r).column(c), T(1),
                                        matrix.own(x).column(c));
      }
      matrix.residual(operation, tolerances_.backward_error, b, x, {}, norms);
    }
  }
  for (Index c = 0; c < count; ++c) {
    const ResidualNorms& column = norms[c];
    if (!settled(column)) continue;
    copy<T>(columns_of(matrix.own(x), c), columns_of(result, c));
    add(Status({.backward_error = column.backward_error,
                .scaled_residual = column.residual == 0 ? 0 : column.residual / column.rhs,
                .refinement_steps = steps}),
        none, whole);
  }
  for (Index c = 0; c < count; ++c) {
    if (settled(norms[c])) continue;
    Status status;
    solve_on_first(columns_of(given, c), columns_of(result, c), operation, status);
    ranks.together([&] { add(status, label == none ? none : label + c, whole); });
  }
}

template <class T>
void State<T>::solve_on_first(DenseView<const T> b, DenseView<T> x, Operation operation,
                              Status& status) {
  const Shares& rows = service.matrix.block().rows;
  Array<T> whole;
  ranks.together([&] { whole.resize(ranks.is_first() ? rows.total() : 0); });
  ranks.gather<T>(rows, b.data(), whole.data());
  service.lead([&] { status = solver_->solve(whole, whole, operation); });
  ranks.scatter<T>(rows, whole.data(), x.data());
  status = share(status);
}

template <class T>
Report State<T>::report() {
  ReportData data;
  service.lead([&] { data = data_of(solver_->report()); });
  for (std::int64_t* count :
       {&data.n, &data.nnz, &data.factor_nnz, &data.block_count, &data.front_count,
        &data.largest_front, &data.tree_depth, &data.delayed_pivots, &data.two_by_two_pivots,
        &data.perturbed_pivots, &data.null_pivots, &data.attempts, &data.reanalyses}) {
    ranks.broadcast(*count);
  }
  ranks.broadcast(data.kind);
  ranks.broadcast(data.ordering);
  ranks.broadcast(data.factor_precision);
  ranks.broadcast(data.factor_flops);
  const auto peak_of = [](const Target<T>* target, Memory memory) {
    return target != nullptr ? static_cast<double>(target->peak_bytes(memory)) : 0;
  };
  std::array peaks{peak_of(&service.matrix.host(), Memory::host),
                   peak_of(service.gpu.get(), Memory::device) +
                       static_cast<double>(service.messages.peak_bytes())};
  ranks.raise<double>(peaks);
  data.peak_host_bytes = static_cast<std::int64_t>(peaks[0]);
  data.peak_device_bytes = static_cast<std::int64_t>(peaks[1]);
  data.device = ranks.any(service.gpu != nullptr) ? Device::gpu : Device::cpu;
  std::size_t count = data.notes.size();
  ranks.broadcast(count);
  ranks.together([&] { data.notes.resize(count); });
  for (std::string& note : data.notes) ranks.broadcast_list(note);
  service.messages.describe(ranks, data.notes);
  std::optional<Report> report;
  ranks.together([&] { report.emplace(std::move(data)); });
  return *std::move(report);
}

#define FROND_INSTANTIATE(T) template class State<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::mpi
