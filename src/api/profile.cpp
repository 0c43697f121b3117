// Runs the phases of a profile, and adds up the fronts' times by level and by size.
#include <frond/profile.hpp>

#include <bit>
#include <cmath>

#include "core/message.hpp"
#include "core/stopwatch.hpp"
#include "numeric/front_times.hpp"
#include "solver/exact_solver.hpp"
#include "solver/guard.hpp"

namespace frond {
namespace detail {
namespace {

using Work = Profile::Work;

// What a front costs, given its rows and its pivots.
struct Counter {
  bool lu;
  double real_flops;  // in an operation on scalars
  double scalar_bytes;

  [[nodiscard]] double entries(double rows) const {
    return lu ? rows * rows : rows * (rows + 1) / 2;
  }
  [[nodiscard]] double contribution(const FrontTimes::Front& front) const {
    return entries(front.rows - front.pivots);
  }
  // A column with b entries under the diagonal costs (b + 1)^2, or 2 b^2 + b in LU.
  [[nodiscard]] double dense_flops(double rows) const {
    return real_flops * rows * (lu ? (rows - 1) * (4 * rows + 1) : (rows + 1) * (2 * rows + 1)) / 6;
  }

  // Factoring a front writes its own entries, and reads its children's contributions.
  [[nodiscard]] Work factor(const AssemblyTree& tree, const FrontTimes& times, Index f) const {
    const FrontTimes::Front& front = times.fronts[f];
    double moved = entries(front.rows);
    for (const Index child : tree.children(f)) moved += contribution(times.fronts[child]);
    return {1, dense_flops(front.rows) - dense_flops(front.rows - front.pivots),
            moved * scalar_bytes, front.seconds};
  }
  // The two sweeps read L twice, or L and U once.
  [[nodiscard]] Work apply(const FrontTimes::Front& front) const {
    const double read = (lu ? 1 : 2) * (entries(front.rows) - contribution(front));
    return {1, 2 * real_flops * read, read * scalar_bytes, 0};
  }
};

struct Group {
  Work work;
  double weighted_rows = 0;  // by flops
};

void add_fronts(const AssemblyTree& tree, const FrontTimes& times, const Counter& counter,
                Profile& profile) {
  std::vector<Group> groups(tree.front_count());
  std::vector<Index> levels(tree.front_count());
  const auto element = [](std::vector<Work>& table, std::size_t k) -> Work& {
    table.resize(std::max(table.size(), k + 1));
    return table[k];
  };
  profile.host_subtrees.seconds = times.host_subtree_seconds;
  for (Index f = tree.front_count() - 1; f >= 0; --f) {
    const FrontTimes::Front& front = times.fronts[f];
    const Work work = counter.factor(tree, times, f);
    levels[f] = tree.parent[f] == none ? 0 : levels[tree.parent[f]] + 1;
    profile.apply += counter.apply(front);
    profile.refactor += work;
    if (front.group == none) {
      profile.host_subtrees += work;
    } else {
      element(profile.by_level, levels[f]) += work;
      groups[front.group].work += work;
      groups[front.group].weighted_rows += work.flops * front.rows;
    }
  }
  for (Index f = 0; f < tree.front_count(); ++f) {
    const auto& [work, weighted_rows] = groups[f];
    if (work.fronts == 0) continue;
    const double rows = work.flops > 0 ? weighted_rows / work.flops : times.fronts[f].rows;
    const std::uint64_t whole_rows = std::llround(rows);
    element(profile.by_front_size, std::bit_width(whole_rows / 2)) += work;
  }
}

template <class T>
double time_factor(Factorization<T>& factors, DenseView<const T> values) {
  return seconds_of([&] {
    const Status status = factors.factor(values);
    if (status || status.code() == StatusCode::singular) return;
    throw Error(ErrorCode::numerical, status.message());
  });
}

template <class T>
double time_apply(Factorization<T>& factors) {
  const System<T>& system = data_of(factors).factored();
  const Index n = system.n();
  const Buffer<T> b(system.target.executor(), std::vector<T>(n, T{1}));
  const Buffer<T> x(system.target.executor(), n);
  Workspace workspace = factors.workspace();
  const auto apply = [&] {
    factors.apply(system.target.view(b, n), system.target.view(x, n), workspace);
    system.target.executor()->synchronize();
  };
  apply();  // touches the pages, and loads the kernels
  return seconds_of(apply);
}

template <class T>
Profile make_profile(const MatrixView<T>& a, const Options& options, const Context& context) {
  if (data_of(options).fill_level >= 0) refuse({"only an exact factorization has a profile"});
  Profile profile;
  const Stopwatch watch;
  const Analysis analysis(a, options, context);
  profile.analyse_seconds = watch.seconds();

  Factorization<T> factors(analysis);
  auto& solver = static_cast<ExactSolver<T>&>(data_of(factors));
  const double first_seconds = time_factor(factors, a.values());
  time_factor(factors, a.values());  // in which a GPU makes its graph
  const double refactor_seconds = time_factor(factors, a.values());
  profile.apply.seconds = time_apply(factors);

  FrontTimes times;
  solver.front_times = &times;
  time_factor(factors, a.values());
  profile.device = solver.device();
  const Counter counter{solver.factored().method == Method::lu, is_complex<T> ? 4 : 1, sizeof(T)};
  add_fronts(solver.plan().tree, times, counter, profile);
  profile.first_factor = profile.refactor;
  profile.first_factor.seconds = first_seconds;
  profile.refactor.seconds = refactor_seconds;
  return profile;
}

}  // namespace
}  // namespace detail

template <Scalar T>
Profile profile(const MatrixView<T>& a, const Options& options, const Context& context) {
  return detail::guarded([&] { return detail::make_profile(a, options, context); });
}

#define FROND_INSTANTIATE(T) \
  template Profile profile(const MatrixView<T>&, const Options&, const Context&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
