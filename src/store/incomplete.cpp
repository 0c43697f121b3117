// The history and the factors of an IncompleteSolver.
#include "numeric/incomplete/host_values.hpp"
#include "solver/incomplete/planning.hpp"
#include "store/analysis.hpp"
#include "store/plan.hpp"
#include "store/solver.hpp"

namespace frond::detail::store {
namespace {

// In the order of their enumeration. The other recipes belong to no `Factorization`.
constexpr std::string_view recipes[] = {"lu", "cholesky", "ldlh", "ldlt"};

}  // namespace

template <class T>
void IncompleteState<T>::save_history(const IncompleteSolver<T>& solver, Writer& file) {
  if (solver.plan_ == solver.analysis_->planning->incomplete) return;
  save_planning({solver.kind(), false, nullptr, {}, solver.plan_}, "own_plan", file);
  if (!solver.search_) return;
  file.add("search", Record()
                         .text("method", recipes[static_cast<int>(solver.search_->attempt.recipe)])
                         .real("shift", solver.search_->attempt.shift)
                         .real("least_pivot", solver.search_->attempt.least_pivot)
                         .real("defect", solver.search_->defect));
}

template <class T>
void IncompleteState<T>::load_history(const Reader& file, IncompleteSolver<T>& solver) {
  if (file.has("own_plan"))
    solver.plan_ = load_planning(file, "own_plan", solver.input(), true)->incomplete;
  if (file.has("search")) {
    const Fields fields(file, "search");
    const Attempt attempt{.recipe = static_cast<Recipe>(fields.choice("method", recipes)),
                          .shift = fields.size("shift"),
                          .least_pivot = fields.size("least_pivot")};
    solver.search_ = {attempt, fields.size("defect")};
  }
  solver.may_replan_ = false;
  solver.planned_for_gpu_ = false;
}

template <class T>
bool IncompleteState<T>::save_factors(const IncompleteSolver<T>& solver, Writer& file) {
  if (solver.device() != Device::cpu) return false;
  file.add("factors", Record()
                          .text("method", recipes[static_cast<int>(solver.recipe_)])
                          .real("shift", solver.shift_));
  file.borrow("incomplete.entries", host::incomplete_values(*solver.factors_));
  return true;
}

template <class T>
void IncompleteState<T>::load_factors(const Reader& file, IncompleteSolver<T>& solver) {
  const Fields fields(file, "factors");
  const LocatedPlan& plan = *solver.plan_;
  solver.recipe_ = static_cast<Recipe>(fields.choice("method", recipes));
  solver.shift_ = fields.size("shift");
  file.check(file.count<T>("incomplete.entries") == plan.entries(), "incomplete.entries",
             "has the wrong length");
  System<T>& system = *solver.system_;
  solver.factors_ = make_host_incomplete_factors<T>(
      system.target.executor(), plan.on_host(),
      choose_inversion(plan, 0, solver.kind(), Device::cpu, 0, solver.fixed_settings()));
  file.read("incomplete.entries", host::import_incomplete(*solver.factors_, solver.recipe_).data());
  system.inverse = solver.factors_.get();
  system.factor_nnz = plan.entries();
}

#define FROND_INSTANTIATE(T) template struct IncompleteState<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::store
