// Applies the factors and measures the residual in working precision, which settles the usual
// solve. Columns with rows that fail get one step of refinement in that precision. What is still in
// doubt goes on to refinement.hpp and verdict.hpp.
#include "solver/refinement/checked_solve.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/message.hpp"
#include "solver/rank/thresholds.hpp"
#include "solver/refinement/verdict.hpp"

namespace frond::detail {
namespace {

// Right-hand sides solved together: enough to amortize reading the factors.
constexpr Offset chunk_columns = 64;
// They are refined in multiples of so many: as many as fit in an eighth of the factors' room, or
// in a room too small to matter.
constexpr Offset batch_granule = 8;
constexpr Offset least_batch_entries = 1 << 18;

Offset batch_columns(Offset factor_nnz, Offset n) {
  const Offset entries = std::max(factor_nnz / 8, least_batch_entries);
  return std::max<Offset>(1, entries / n / batch_granule) * batch_granule;
}

// Solves up to `chunk_columns` right-hand sides at a time, and adds up their outcomes.
template <class T>
class ChunkSolver {
 public:
  ChunkSolver(const Equation<T>& equation, const Tolerances<T>& tolerances,
              SolveScratch<T>& scratch, StatusData& status)
      : status_(status),
        equation_(equation),
        target_(equation.system.target),
        tolerances_(tolerances),
        batch_(batch_columns(equation.system.factor_nnz, equation.a.n)),
        room_(scratch.for_factors.data(), scratch.for_factors.size()),
        residuals_(scratch.residuals),
        for_refinement_(scratch.for_refinement) {}

  // b and x are apart and in the back end's memory. The caller's number for the first column is
  // `label`, or none if there is only one.
  void solve(DenseView<const T> b, DenseView<T> x, Offset label) {
    equation_.apply(b, x);
    std::fill_n(steps_.begin(), b.columns(), 0);
    if (is_plain()) measure_and_refine_once(b, x);
    std::vector<Column<T>> doubtful;
    std::vector<Offset> labels;
    for (Offset j = 0; j < b.columns(); ++j) {
      if (settled(norms_[j])) {
        add(status_of(norms_[j], steps_[j]), none);
      } else {
        doubtful.push_back({columns_of(b, j), columns_of(x, j), steps_[j],
                            equation_.system.doubt > notable_doubt});
        labels.push_back(label == none ? none : label + j);
      }
      if (std::ssize(doubtful) < batch_ && j + 1 < b.columns()) continue;
      if (!doubtful.empty()) refine(doubtful, labels);
      doubtful.clear();
      labels.clear();
    }
  }

 private:
  using Norms = std::array<ResidualNorms, chunk_columns>;

  // The columns that are still being refined, in ascending order.
  struct Active {
    std::array<Offset, chunk_columns> columns;
    Offset count = 0;

    void add(Offset column) { columns[count++] = column; }
    // Calls `body(k, length)` for each run of neighbours, which starts at `columns[k]`.
    template <class Body>
    void for_each_run(const Body& body) const {
      for (Offset k = 0, length = 1; k < count; k += std::exchange(length, 1)) {
        while (k + length < count && columns[k + length] == columns[k] + length) ++length;
        body(k, length);
      }
    }
  };

  // Whether norms in working precision can settle a solve.
  [[nodiscard]] bool is_plain() const {
    return equation_.null_rows->count() == 0 && equation_.system.doubt <= notable_doubt;
  }

  [[nodiscard]] bool settled(const ResidualNorms& norms) const {
    return is_plain() && tolerances_.settle(norms, equation_.a.n,
                                            [&] { return equation_.row_components().count == 1; });
  }

  static StatusData status_of(const ResidualNorms& norms, int steps) {
    return {.backward_error = norms.backward_error,
            .scaled_residual = norms.residual == 0 ? 0 : norms.residual / norms.rhs,
            .refinement_steps = steps};
  }

  void measure(DenseView<const T> b, DenseView<const T> x, DenseView<T> r,
               ResidualNorms* norms) const {
    equation_.measure(b, x, r, {norms, static_cast<std::size_t>(b.columns())}, room_);
  }

  // Residuals are stored only where earlier solves have needed them, and then a batch at a time.
  void measure_and_refine_once(DenseView<const T> b, DenseView<T> x) {
    const bool stored = residuals_.size() >= b.rows() * std::min(batch_, b.columns());
    if (!stored) measure(b, x, {}, norms_.data());
    for (Offset first = 0, end = 0; end < b.columns(); first = end) {
      const Offset last = stored ? std::min(first + batch_, b.columns()) : b.columns();
      if (stored) {
        measure(columns_of(b, first, last - first), columns_of(x, first, last - first),
                target_.view(residuals_, b.rows(), last - first), &norms_[first]);
      }
      Active failing;
      for (; end < last && failing.count < batch_; ++end) {
        if (!tolerances_.every_row_passes(norms_[end]) && norms_[end].not_finite == 0)
          failing.add(end);
      }
      if (failing.count > 0 && tolerances_.max_steps > 0)
        refine_once(b, x, failing, stored ? first : none);
    }
  }

  // One block holds in turn the residuals, the corrections and the trial solutions. It starts
  // with the residuals of the columns from `stored` on, unless that is `none`.
  void refine_once(DenseView<const T> b, DenseView<T> x, const Active& active, Offset stored) {
    target_.reserve(residuals_, b.rows() * active.count);
    const DenseView<T> block = target_.view(residuals_, b.rows(), active.count);
    Norms tried;
    if (stored != none) {
      for (Offset k = 0; k < active.count; ++k) {
        const Offset j = active.columns[k] - stored;
        if (j != k) target_.copy(columns_of(block, k), columns_of(block, j));
      }
    } else {
      active.for_each_run([&](Offset k, Offset length) {
        const Offset j = active.columns[k];
        measure(columns_of(b, j, length), columns_of(x, j, length), columns_of(block, k, length),
                &tried[k]);
      });
    }
    equation_.apply(block, block);
    for (Offset k = 0; k < active.count; ++k) {
      target_.backend().combine(b.rows(), T(1), x.column(active.columns[k]), T(1), block.column(k));
    }
    active.for_each_run([&](Offset k, Offset length) {
      measure(columns_of(b, active.columns[k], length), columns_of(block, k, length), {},
              &tried[k]);
    });

    for (Offset k = 0; k < active.count; ++k) {
      const Offset j = active.columns[k];
      steps_[j] = 1;
      if (tried[k].not_finite != 0 || tried[k].miss >= norms_[j].miss) continue;
      target_.copy(columns_of(x, j), columns_of(block, k));
      norms_[j] = tried[k];
    }
  }

  void refine(std::span<Column<T>> columns, std::span<const Offset> labels) {
    target_.reserve(residuals_, equation_.a.n * columns.size());
    const DenseView<T> block = target_.view(residuals_, equation_.a.n, std::ssize(columns));
    const Refinement<T> refinement(equation_, tolerances_, for_refinement_);
    refinement.refine(columns, block);
    for (std::size_t k = 0; k < columns.size(); ++k)
      add(conclude(refinement, columns[k], columns_of(block, 0)), labels[k]);
  }

  void add(const StatusData& outcome, Offset label) {
    if (status_.code == StatusCode::success && outcome.code != StatusCode::success) {
      status_.code = outcome.code;
      status_.index = outcome.index;
      status_.message = outcome.message;
      if (label != none) status_.message += message({" (right-hand side ", label, ")"});
    }
    status_.backward_error = std::max(status_.backward_error, outcome.backward_error);
    status_.scaled_residual = std::max(status_.scaled_residual, outcome.scaled_residual);
    status_.refinement_steps = std::max(status_.refinement_steps, outcome.refinement_steps);
    // It stays NaN once a column has no estimate.
    if (!(outcome.forward_error <= status_.forward_error) && !std::isnan(status_.forward_error))
      status_.forward_error = outcome.forward_error;
  }

  StatusData& status_;  // the first failure, and the worst of each measure
  const Equation<T>& equation_;
  const Target<T>& target_;
  const Tolerances<T>& tolerances_;
  Offset batch_;
  std::span<std::byte> room_;  // which the factors need only while they are applied
  Buffer<T>& residuals_;
  RefinementScratch<T>& for_refinement_;
  Norms norms_;
  std::array<int, chunk_columns> steps_;
};

// Solves the columns from `first` on, `width` at a time. After an exception, `first` is the first
// that is not solved, and b is intact from there on.
template <class T>
void solve_in_chunks(const System<T>& system, const Settings& settings, Operation operation,
                     DenseView<const T> b, DenseView<T> x, SolveScratch<T>& scratch, Offset width,
                     Offset& first, StatusData& status) {
  const Target<T>& target = system.target;
  const Offset n = b.rows();
  const bool stage_x = x.memory() != target.memory();
  const bool stage_b = b.memory() != target.memory() || overlap(b, x);
  target.reserve(scratch.for_factors, system.inverse->scratch_bytes(width));
  if (stage_b) target.reserve(scratch.b, n * width);
  if (stage_x) target.reserve(scratch.x, n * width);
  const Tolerances<T> tolerances(settings);
  const Equation<T> equation(system, operation, scratch.for_factors.data(),
                             tolerances.backward_error);

  ChunkSolver<T> solver(equation, tolerances, scratch, status);
  for (; first < b.columns(); first += width) {
    const Offset count = std::min(width, b.columns() - first);
    const DenseView<const T> given_b = columns_of(b, first, count);
    const DenseView<T> given_x = columns_of(x, first, count);
    if (stage_b) target.copy(target.view(scratch.b, n, count), given_b);
    const DenseView<const T> chunk_b = stage_b ? target.view(scratch.b, n, count) : given_b;
    const DenseView<T> chunk_x = stage_x ? target.view(scratch.x, n, count) : given_x;
    try {
      solver.solve(chunk_b, chunk_x, b.columns() > 1 ? first + system.matrix.input().base : none);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::out_of_memory && overlap(b, x)) target.copy(given_x, chunk_b);
      throw;
    }
    if (stage_x) target.copy(given_x, chunk_x);
  }
}

}  // namespace

// The factors may leave little room, so the chunks narrow until they fit.
template <class T>
Status checked_solve(const System<T>& system, const Settings& settings, Operation operation,
                     DenseView<const T> b, DenseView<T> x, SolveScratch<T>& scratch) {
  StatusData status{.forward_error = 0};
  Offset width = std::min(chunk_columns, b.columns());
  for (Offset first = 0; first < b.columns();) {
    try {
      solve_in_chunks(system, settings, operation, b, x, scratch, width, first, status);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory || width == 1) throw;
      scratch = {};
      width /= 2;
    }
  }
  // The residual has waited for everything but the copy of a correction.
  if (status.refinement_steps > 0) system.target.executor()->synchronize();
  return Status(std::move(status));
}

#define FROND_INSTANTIATE(T)                                                                      \
  template Status checked_solve(const System<T>&, const Settings&, Operation, DenseView<const T>, \
                                DenseView<T>, SolveScratch<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
