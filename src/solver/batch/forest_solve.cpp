// A forest's checked solve. All members take the first steps of a single solve together: the
// factors, a step of refinement in working precision, and refinement in doubled precision. Each
// goes only as far as it must, and one that needs more than those gets no status here.
#include <algorithm>

#include "solver/batch/forest.hpp"
#include "solver/refinement/verdict.hpp"

namespace frond::detail {
namespace {

// Right-hand sides solved together: as many as share a pass over the factors.
constexpr Offset block_columns = 32;

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

// Of one member, the worst over the columns so far.
struct Measures {
  double backward_error = 0;
  double scaled_residual = 0;
  double forward_error = 0;
  int steps = 0;

  void raise(const Measures& other) {
    backward_error = std::max(backward_error, other.backward_error);
    scaled_residual = std::max(scaled_residual, other.scaled_residual);
    steps = std::max(steps, other.steps);
    if (!(other.forward_error <= forward_error) && !std::isnan(forward_error))
      forward_error = other.forward_error;
  }
};

template <class T>
class BlockSolver {
 public:
  BlockSolver(const Stack<T>& stack, Operation operation, const Settings& settings,
              ForestScratch<T>& scratch, std::vector<char> held,
              std::vector<std::optional<bool>>& connected)
      : passing(std::move(held)),
        measures(stack.size()),
        stack_(stack),
        target_(stack.target()),
        tolerances_(settings),
        equation_(stack.system(), operation, scratch.for_factors.data(),
                  tolerances_.backward_error),
        scratch_(scratch),
        connected_(connected) {}

  void solve(DenseView<const T> b, DenseView<T> x) {
    const Index count = stack_.size();
    target_.reserve(scratch_.residuals, b.rows() * b.columns());
    const DenseView<T> r = target_.view(scratch_.residuals, b.rows(), b.columns());
    norms_.resize(count * b.columns());
    equation_.apply(b, x);
    measure(b, x, r);

    std::vector<char> refined(norms_.size());
    for (std::size_t k = 0; k < norms_.size(); ++k) {
      refined[k] = passing[k % count] != 0 && !tolerances_.every_row_passes(norms_[k]) &&
                   norms_[k].not_finite == 0 && tolerances_.max_steps > 0;
    }
    if (std::ranges::count(refined, 1) > 0) {
      equation_.apply(r, r);
      for (Offset j = 0; j < b.columns(); ++j)
        take(std::span(refined).subspan(j * count, count), true, r.column(j), x.column(j));
      measure(b, x, r);
    }
    for (Offset j = 0; j < b.columns(); ++j) {
      conclude(columns_of(b, j), columns_of(x, j), std::span(norms_).subspan(j * count, count),
               std::span(refined).subspan(j * count, count));
    }
  }

  std::vector<char> passing;  // by member: whether every column so far is a success
  std::vector<Measures> measures;

 private:
  void measure(DenseView<const T> b, DenseView<const T> x, DenseView<T> r) {
    stack_.kernels().residual(
        equation_.a, {equation_.row_norms, equation_.tolerance, stack_.labels()}, b, x, r, norms_);
  }

  void take(std::span<const char> chosen, bool add, const T* from, T* to) const {
    stack_.kernels().take(stack_.n(), stack_.labels(), chosen, add, from, to);
  }

  bool is_connected(Index m) {
    if (connected_[m]) return *connected_[m];
    const AnalysisData* analysis = stack_.member(m).analysis;
    const Partition partition(make_host_executor(analysis->context), analysis->input);
    const bool connected = partition.rows(Operation::plain, true).count == 1;
    for (; m < stack_.size() && stack_.member(m).analysis == analysis; ++m)
      connected_[m] = connected;
    return connected;
  }

  void conclude(DenseView<const T> b, DenseView<T> x, std::span<const ResidualNorms> norms,
                std::span<const char> refined) {
    std::vector<char> doubtful(stack_.size(), 0);
    for (Index m = 0; m < stack_.size(); ++m) {
      if (passing[m] == 0) continue;
      const ResidualNorms& own = norms[m];
      const Index n = stack_.rows(m).size();
      if (tolerances_.settle(own, n, [&] { return is_connected(m); })) {
        measures[m].raise({own.backward_error, own.residual == 0 ? 0 : own.residual / own.rhs,
                           unknown, refined[m]});
      } else if (own.not_finite != 0 || std::isinf(own.rhs) || std::isinf(own.weight) ||
                 tolerances_.out_of_range(own.solution, own.weight, n)) {
        passing[m] = 0;
      } else {
        doubtful[m] = 1;
      }
    }
    if (std::ranges::count(doubtful, 1) > 0) refine(b, x, doubtful, norms, refined);
  }

  // The other members get b = x = 0, which no step changes.
  void refine(DenseView<const T> b, DenseView<T> x, std::span<const char> doubtful,
              std::span<const ResidualNorms> norms, std::span<const char> refined) {
    const auto copy_of = [&](const T* vector, Buffer<T>& storage) {
      target_.reserve(storage, stack_.n());
      equation_.clear(storage.data());
      take(doubtful, false, vector, storage.data());
      return target_.view(storage, stack_.n());
    };
    Column<T> column{copy_of(b.data(), scratch_.vectors[0]),
                     copy_of(x.data(), scratch_.vectors[1])};
    for (Index m = 0; m < stack_.size(); ++m) {
      if (doubtful[m] != 0 && refined[m] != 0) column.steps = 1;
    }
    const DenseView<T> r = target_.view(scratch_.residuals, stack_.n());
    const Refinement<T> refinement(equation_, tolerances_, scratch_.for_refinement);
    refinement.refine({&column, 1}, r);
    take(doubtful, false, column.x.data(), x.data());

    const auto small = [&](const Component& part) { return tolerances_.small_residual(part); };
    const std::vector<double> effects = std::ranges::all_of(column.components, small)
                                            ? std::vector<double>()
                                            : rounding_effects(refinement, column, r);
    const Components components = equation_.row_components(true);
    for (Index m = 0; m < stack_.size(); ++m) {
      for (Index i = stack_.rows(m).begin, last = none; doubtful[m] != 0 && i < stack_.rows(m).end;
           ++i) {
        const Index p = components.of(i);
        if (std::exchange(last, p) == p) continue;
        const Component& part = column.components[p];
        const std::optional<double> effect =
            effects.empty() ? std::nullopt : std::optional(effects[p]);
        if (!succeeds(part, effect)) passing[m] = 0;
        measures[m].raise(measures_of(part, effect, norms[m].solution, column.steps));
      }
    }
  }

  // The two clauses of the test of success. `effect` is known if any residual is large.
  [[nodiscard]] bool succeeds(const Component& x, std::optional<double> effect) const {
    if (!tolerances_.stable(x) || !std::isfinite(x.solution + x.plain_rhs)) return false;
    return tolerances_.small_residual(x) ||
           (tolerances_.converged(x) && !tolerances_.residual_is_binding &&
            roundings * effect.value_or(infinity) < x.solution);
  }

  [[nodiscard]] Measures measures_of(const Component& x, std::optional<double> effect,
                                     double solution, int steps) const {
    const bool known = tolerances_.converged(x) || effect;
    const double error = known ? error_in(x, tolerances_, effect.value_or(0)) : unknown;
    return {std::max(x.backward_error, x.miss == 0 ? 0 : x.miss / x.solution),
            x.residual == 0 ? 0 : x.residual / x.rhs,
            error == 0 ? 0 : error / std::max(solution, x.solution), steps};
  }

  const Stack<T>& stack_;
  const Target<T>& target_;
  Tolerances<T> tolerances_;
  Equation<T> equation_;
  ForestScratch<T>& scratch_;
  std::vector<std::optional<bool>>& connected_;
  std::vector<ResidualNorms> norms_;
};

}  // namespace

template <class T>
void Forest<T>::solve(Operation operation, DenseView<const T> b, DenseView<T> x,
                      const Settings& settings, std::span<std::optional<Status>> statuses) {
  if (std::ranges::count(held_, 1) == 0) return;
  const Offset width = std::min(block_columns, b.columns());
  stack_.target().reserve(scratch_.for_factors, factors_->scratch_bytes(width));
  BlockSolver<T> solver(stack_, operation, settings, scratch_, held_, connected_);
  for (Offset first = 0; first < b.columns(); first += width) {
    const Offset count = std::min(width, b.columns() - first);
    const DenseView<T> own_x = stack_.own_rows(columns_of(x, first, count), scratch_.x);
    solver.solve(stack_.gather(columns_of(b, first, count), scratch_.b), own_x);
    stack_.scatter(own_x, columns_of(x, first, count));
  }
  for (Index m = 0; m < stack_.size(); ++m) {
    if (solver.passing[m] == 0) continue;
    const Measures& found = solver.measures[m];
    statuses[stack_.member(m).system].emplace(StatusData{.backward_error = found.backward_error,
                                                         .scaled_residual = found.scaled_residual,
                                                         .forward_error = found.forward_error,
                                                         .refinement_steps = found.steps});
  }
}

#define FROND_INSTANTIATE(T)                                                                   \
  template void Forest<T>::solve(Operation, DenseView<const T>, DenseView<T>, const Settings&, \
                                 std::span<std::optional<Status>>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
