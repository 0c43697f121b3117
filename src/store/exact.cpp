// The history and the factors of an ExactSolver.
#include "store/analysis.hpp"
#include "store/fronts.hpp"
#include "store/plan.hpp"
#include "store/solver.hpp"
#include "store/sparse.hpp"
#include "store/system.hpp"
#include "store/trees.hpp"

namespace frond::detail::store {
namespace {

// In the order of their enumerations.
constexpr std::string_view cautions[] = {"none", "unless_ruinous", "at_any_cost"};
constexpr std::string_view rematches[] = {"unasked", "due", "done"};

// No threshold is above zero after so many squarings, and no allowance is ever spent after so many
// widenings.
constexpr Offset most_remedies = 24;

// Factors take the room that their plan predicts. These get no more than the file has filled.
template <class T>
std::shared_ptr<const BlockPlan> sized_for(const SparseFactors<T>& factors, BlockPlan plan) {
  plan.scalar.lower = std::min<Offset>(plan.scalar.lower, factors.lower.offsets.back());
  plan.scalar.upper = factors.upper.offsets.back();
  return std::make_shared<const BlockPlan>(std::move(plan));
}

// `S` is the scalar of the factors, which may differ from the matrix's.
template <class S>
void save_entries(const Planning& planning, const Factors<S>& factors, Method method,
                  Writer& file) {
  std::vector<const SubtreeFactors<S>*> trees;
  const auto add_tree = [&](const Factors<S>& tree) {
    trees.push_back(&dynamic_cast<const SubtreeFactors<S>&>(tree));
  };
  if (planning.blocks) {
    save_sparse(dynamic_cast<const BlockFactors<S>&>(factors).export_sparse(add_tree), method,
                file);
  } else {
    add_tree(factors);
  }
  save_fronts(plans_of(planning), trees, method, file);
}

// Makes empty factors for the entries of a file, and then fills them.
template <class S>
class EntryLoader {
 public:
  EntryLoader(const Reader& file, const Planning& planning, const Pattern& pattern, Method method)
      : planning_(planning),
        pattern_(pattern),
        method_(method),
        fronts_(file, plans_of(planning), method) {
    if (planning.blocks) sparse_ = load_sparse<S>(file, pattern, *planning.blocks, method);
  }

  std::unique_ptr<Factors<S>> operator()(const Backend<S>& backend) const {
    if (!planning_.blocks) return backend.make_factors(planning_.plan, method_);
    return make_host_block_factors(backend, pattern_, sized_for(sparse_, *planning_.blocks),
                                   method_);
  }

  void fill(Factors<S>& factors, const std::shared_ptr<Executor>& executor,
            const ScaledValues<S>& scales) {
    const auto lay_out = [&](std::size_t /*tree*/, Factors<S>& tree, const ScaledValues<S>& own) {
      fronts_.lay_out(tree, executor, own);
    };
    if (planning_.blocks) {
      static_cast<BlockFactors<S>&>(factors).import_sparse(std::exchange(sparse_, {}), scales,
                                                           lay_out);
    } else {
      lay_out(0, factors, scales);
    }
    fronts_.fill();
  }

 private:
  const Planning& planning_;
  const Pattern& pattern_;
  Method method_;
  FrontLoader<S> fronts_;
  SparseFactors<S> sparse_;
};

}  // namespace

template <class T>
void ExactState<T>::save_history(const ExactSolver<T>& solver, Writer& file) {
  file.add("history", Record()
                          .integer("strictness", solver.strictness_)
                          .integer("relaxations", solver.remedies_.relaxation)
                          .integer("widenings", solver.remedies_.widenings)
                          .text("rematch", rematches[static_cast<int>(solver.rematch_)])
                          .text("caution", cautions[static_cast<int>(solver.departure_.caution)])
                          .flag("dissect", solver.dissect_)
                          .flag("fronts", solver.wants_fronts_)
                          .flag("definite", solver.expect_definite_));
  file.borrow("history.joined", solver.departure_.joined);
  if (solver.precision_.single || solver.fixed_settings().factor_precision == Precision::single) {
    file.add("history.precision",
             Record()
                 .flag("single", solver.precision_.single)
                 .flag("double_too_large", solver.precision_.double_too_large));
  }
  if (&solver.planning() != solver.analysis_->planning.get())
    save_planning(solver.planning(), "own_plan", file);
}

template <class T>
void ExactState<T>::load_history(const Reader& file, ExactSolver<T>& solver) {
  using Solver = ExactSolver<T>;
  const Fields fields(file, "history");
  solver.strictness_ = fields.integer("strictness", 0, max_strictness);
  solver.remedies_.relaxation = fields.integer("relaxations", -most_remedies, most_remedies);
  solver.remedies_.widenings = fields.integer("widenings", 0, most_remedies);
  solver.rematch_ = static_cast<typename Solver::Rematch>(fields.choice("rematch", rematches));
  solver.departure_.caution = static_cast<Caution>(fields.choice("caution", cautions));
  solver.dissect_ = fields.flag("dissect");
  solver.wants_fronts_ = fields.flag("fronts");
  solver.expect_definite_ = fields.flag("definite");
  const Array<Index> joined =
      file.indices("history.joined", file.count<Index>("history.joined"), 0, solver.input().n());
  solver.departure_.joined.assign(joined.begin(), joined.end());
  if (file.has("history.precision")) {
    const Fields precision(file, "history.precision");
    solver.precision_ = {precision.flag("single"), precision.flag("double_too_large")};
  }
  if (!file.has("own_plan")) return;

  auto own = load_planning(file, "own_plan", solver.input(), false);
  const bool general = own->kind == Kind::lu;
  file.check(allows(solver.fixed_settings(), own->kind) && (general || solver.may_be_symmetric()),
             "own_plan", "is of a kind that the analysis rules out");
  solver.plan_index_ = general ? Solver::general_plan : Solver::symmetric_plan;
  solver.plans_[solver.plan_index_] = std::move(own);
}

template <class T>
bool ExactState<T>::save_factors(const ExactSolver<T>& solver, Writer& file) {
  const Planning& planning = solver.planning();
  if (planning.blocks && solver.device() != Device::cpu) return false;
  const System<T>& system = solver.factored();
  save_system(system, file);
  if (!solver.in_single_) {
    save_entries(planning, solver.factors(), system.method, file);
  } else if constexpr (!is_single<T>) {
    const auto& rounded = static_cast<const RoundedFactors<T>&>(solver.factors());
    file.add("factors.rounded", Record().integer("passes", rounded.passes()));
    save_entries(planning, rounded.single(), system.method, file);
  }
  return true;
}

template <class T>
void ExactState<T>::load_factors(const Reader& file, ExactSolver<T>& solver) {
  System<T>& system = *solver.system_;
  const Planning& planning = solver.planning();
  load_system(file, system);
  const Method method = solver.method_ = system.method;
  file.check((method == Method::lu) == (planning.kind == Kind::lu) &&
                 (method != Method::ldlt || is_complex<T>),
             "factors", "has a method that does not fit the plan");
  const Pattern& pattern = solver.input().pattern->by_row;
  const ScaledValues<T> scales{nullptr, system.scales.rows(), system.scales.columns()};
  const bool single = file.has("factors.rounded");
  file.check(!single || (!is_single<T> && may_round(solver.fixed_settings()) &&
                         system.summary.null_pivots.empty()),
             "factors.rounded", "is there for factors that cannot be rounded");
  solver.hold_single(single);
  if (!single) {
    EntryLoader<T> entries(file, planning, pattern, method);
    solver.factors_ = entries(system.target.backend());
    entries.fill(*solver.factors_, system.target.executor(), scales);
  } else if constexpr (!is_single<T>) {
    EntryLoader<Single<T>> entries(file, planning, pattern, method);
    auto rounded = solver.make_rounded(entries);
    entries.fill(rounded->single(), system.target.executor(), rounded->take_scales(scales));
    const Offset most = solver.fixed_settings().apply_only ? 1 : most_passes;
    rounded->set_passes(
        static_cast<int>(Fields(file, "factors.rounded").integer("passes", 1, most)));
    solver.factors_ = std::move(rounded);
  }
  // `factors_plan_` stays null, so the next `factor` makes its own.
  system.inverse = solver.factors_.get();
  system.factor_nnz = planning.factor_nnz();
  const Scaling scaling = solver.settings().scaling;
  if (method == Method::cholesky) return;
  if (scaling == Scaling::equilibrate) system.scales.resume(nullptr);
  if (scaling != Scaling::automatic) return;
  solver.scales_origin_ = solver.plans_[solver.plan_index_];
  system.scales.resume({solver.scales_origin_, &planning.scales});
}

#define FROND_INSTANTIATE(T) template struct ExactState<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::store
