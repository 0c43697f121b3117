// The inverse on a pattern. An entry (i, j) outside the structure of the factors comes inside if
// the matrix has a stored zero at (j, i), so for such entries that matrix is factored.
//
// The recurrence amplifies its rounding errors by L^-1 and by U^-1 at once, and no residual on the
// pattern shows them. For a definite matrix the condition number bounds that, as it does a solve's
// error. For any other, the recurrence runs again with other roundings unless the amplification is
// small, and the difference measures its error. Where that is large, the matrix is factored again:
// in double precision if it was in single, and then with rook pivoting, which bounds both L and U.
#include "core/message.hpp"
#include "core/scan.hpp"
#include "numeric/open/inverse.hpp"
#include "solver/open/calls.hpp"
#include "solver/open/opened.hpp"

namespace frond::detail {
namespace {

// Its digits look random, so that products with it are rounded.
constexpr double other_multiple = 0.7390851332151607;
// A recurrence that errs less than so many solves do is not to blame.
constexpr double solves_of_error = 10;
// The difference of two runs can be so many times less than the error of the first. On Helmholtz's
// equation it has been 2.7 times less.
constexpr double underestimate = 4;

// On Helmholtz's equation and random matrices the error is up to about epsilon times the square of
// the amplification, so this one leaves half of the digits, and one to spare.
template <class T>
double harmless_amplification() {
  return 0.25 / std::sqrt(std::sqrt(epsilon<T>));
}

// What the rounding errors of the recurrence did to the scaled inverse.
struct Loss {
  double entrywise = 0;  // the worst error over its own entry, or over a floor
  double normwise = 0;   // the largest error over the largest entry, or over 1
  double of_a_solve = 0;
};

template <class T>
bool is_definite(const System<T>& system) {
  const Offset negative = system.summary.negative_count;
  return host::is_hermitian(system.method) && (negative == 0 || negative == system.n());
}

// Whether sizes in the scaled matrix mean anything. The caller's options can rule good scales out.
template <class T>
bool is_well_scaled(const ExactSolver<T>& solver) {
  const Matching matching = solver.fixed_settings().matching;
  const Scaling scaling = data_of(solver.options).scaling;
  return scaling == Scaling::matching ||
         (scaling == Scaling::automatic &&
          (matching == Matching::automatic || matching == Matching::weighted));
}

// What the recurrence on the host finds by the way, from the back end's own backward sweeps.
template <class T>
double amplification_by_sweeps(const Opened<T>& opened) {
  const Target<T>& target = opened.system.target;
  const FactoredTree<T>& tree = *opened.tree;
  const Index n = tree.plan.tree.n();
  Amplification<T> amplification(n, tree.sides());
  const auto sweeps = tree.factors.sweeps(whole_tree(tree.plan.tree));
  const Buffer<std::byte> scratch(target.executor(), sweeps->scratch_bytes(1));
  for (int side = 0; side < tree.sides(); ++side) {
    const Buffer<T> x(target.executor(), std::span<const T>(amplification.vectors[side]));
    sweeps->backward(side == 0 ? Operation::transpose : Operation::plain, target.view(x, n),
                     scratch.data(), opened.system.stream());
    amplification.vectors[side] = target.download(x.data(), n);
  }
  return amplification.estimate();
}

// As `invert_on_pattern`, where the factors lie if there is room. The amplification has a meaning
// only if it is asked for.
template <class T>
std::optional<double> recur(const Opened<T>& opened, const Pattern& wanted, Real<T> multiple,
                            T* values, bool with_amplification) {
  if (!opened.tree) return invert_on_pattern(opened.triangles, wanted, multiple, values);
  const OpensInPlace<T>* device = opened.in_place();
  const std::optional<bool> inside =
      device != nullptr ? device->invert(wanted, multiple, values) : std::nullopt;
  if (!inside) return invert_on_pattern(*opened.tree, wanted, multiple, values);
  if (!*inside) return std::nullopt;
  return with_amplification ? amplification_by_sweeps(opened) : 0;
}

// Empty if an entry lies outside the factors.
template <class T>
std::optional<Loss> invert(const Opened<T>& opened, const Pattern& wanted, T* values) {
  const bool definite = is_definite(opened.system);
  const std::optional<double> amplification = recur(opened, wanted, 1, values, !definite);
  if (!amplification) return std::nullopt;
  Loss loss{.of_a_solve = opened.solve_error()};
  const bool well_scaled = is_well_scaled(opened.solver);
  const bool harmless = well_scaled && *amplification <= harmless_amplification<T>();
  if (!harmless && !definite) {
    const auto multiple = static_cast<Real<T>>(other_multiple);
    Array<T> again(wanted.nnz());
    recur(opened, wanted, multiple, again.data(), false);
    // An entry far below 1 may be a zero that has cancelled, and so have no digit to keep.
    const double floor = well_scaled ? 1 : std::numeric_limits<Real<T>>::min() / epsilon<T>;
    double largest = 1;
    for (Index e = 0; e < wanted.nnz(); ++e) {
      const double size = size_of(values[e]);
      const double error = size_of(values[e] - again[e] / multiple);
      largest = std::max(largest, size);
      loss.entrywise = std::max(loss.entrywise, error / std::max(size, floor));
      loss.normwise = std::max(loss.normwise, error);
    }
    loss.normwise /= largest;
  }
  for_each_index(wanted.n(), row_grain, [&](Index i) {
    for (Index e = wanted.offsets[i]; e < wanted.offsets[i + 1]; ++e)
      values[e] = values[e] * opened.scales[1][i] * opened.scales[0][wanted.columns[e]];
  });
  return loss;
}

// A cure is tried unless each entry has half of its digits, or about as many as a solve. The
// highest threshold delays many pivots, and so only averts the loss of three quarters.
template <class T>
bool calls_for(int strictness, const Loss& loss) {
  const double excused =
      std::max(std::sqrt(epsilon<T>) / underestimate, solves_of_error * loss.of_a_solve);
  return loss.entrywise > most_open_error<T>() ||
         (strictness < max_strictness && loss.entrywise > excused);
}

// Those that cannot stand in the way of a cure.
template <class T>
Options options_to_cure(const ExactSolver<T>& solver) {
  return options_to_open(solver)
      .kind(Kind::automatic)
      .matching(Matching::automatic)
      .scaling(Scaling::automatic)
      .fronts(Use::automatic)
      .host_memory_limit(0)
      .device_memory_limit(0);
}

// Factors the matrix in the scalar W, with zeros opposite the wanted entries. A failure changes
// neither output.
template <class W, class T>
Status invert_afresh(const ExactSolver<T>& solver, const Pattern& wanted, const Options& options,
                     int strictness, T* values, std::optional<Loss>& loss) {
  const System<T>& system = solver.with_values("selected_inverse");
  const Pattern& pattern = solver.input().pattern->by_row;
  std::array<Array<Index>, 2> places;
  const auto list = [&](const Pattern& entries, int row_side) {
    for (Index i = 0; i < entries.n(); ++i)
      places[row_side].resize(places[row_side].size() + entries.row(i).size(), i);
    places[1 - row_side].insert(places[1 - row_side].end(), entries.columns.begin(),
                                entries.columns.end());
  };
  list(pattern, 0);
  list(wanted, 1);
  Array<W> padded(places[0].size(), W{});
  Array<T> downloaded;
  std::ranges::copy(system.matrix.host_values(downloaded), padded.begin());

  const Twin<W> twin(coo(pattern.n(), places[0], places[1], padded), solver.input().base, options,
                     on_device(solver.context(), device_to_open(solver.device())), strictness);
  if (!twin.status) return twin.status;
  const Opened<W> opened(twin.solver);
  if (Status status = opened.as_inverse(); !status) return status;
  Array<W> found(wanted.nnz());
  loss = invert(opened, wanted, found.data());
  if (!loss) throw std::logic_error("the factors lack an entry of their matrix");
  std::ranges::transform(found, values, [](W x) { return T(x); });
  return {};
}

// Whether the factors are sure to hold every wanted entry.
bool lies_opposite(const Pattern& wanted, const TwoWayPattern& a) {
  return holds_for_all(wanted.n(), row_grain, [&](Index i) {
    return std::ranges::includes(a.by_column().row(i), wanted.row(i));
  });
}

}  // namespace

template <class T>
Status selected_inverse(const ExactSolver<T>& solver, const Pattern& wanted, T* values) {
  if (!solver.factored().summary.null_pivots.empty()) return solver.outcome();
  Status status;
  std::optional<Loss> loss;
  // Blocks need a second factorization anyway, and one is enough.
  if (!solver.planning().has_couplings() || lies_opposite(wanted, *solver.input().pattern)) {
    const Opened<T>* opened = open_inverse(solver, "selected_inverse", status);
    if (opened != nullptr) loss = invert(*opened, wanted, values);
  }
  if (status && !loss)
    status = invert_afresh<T>(solver, wanted, options_to_open(solver), 0, values, loss);
  if (!loss) return status;
  const bool curable = !solver.fixed_settings().apply_only;
  for (int strictness = is_single<T> ? 0 : 1;
       curable && strictness <= max_strictness && calls_for<T>(strictness, *loss); ++strictness) {
    (void)invert_afresh<Wide<T>>(solver, wanted, options_to_cure(solver), strictness, values, loss);
  }
  if (loss->normwise <= most_open_error<T>()) return {};
  return Status({.code = StatusCode::inaccurate,
                 .message = message({"the recurrence for entries of the inverse errs by ",
                                     loss->normwise, ", so only a checked solve can be trusted"}),
                 .forward_error = loss->normwise});
}

#define FROND_INSTANTIATE(T) \
  template Status selected_inverse(const ExactSolver<T>&, const Pattern&, T*);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
