// Applies the factors and tests the residual. Columns that fail are refined together for as long as
// that halves their error (Arioli, Demmel and Duff, 1989), and then rescued one by one. A trial is
// kept only if it helps, so x always holds the best answer found.
#include "solver/refinement/checked_solve.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "core/message.hpp"
#include "solver/refinement/consistency.hpp"
#include "solver/refinement/rescue.hpp"
#include "solver/refinement/success.hpp"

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
  ChunkSolver(const Equation<T>& equation, const Settings& settings, Buffer<T>& residuals)
      : equation_(equation),
        target_(equation.system.target),
        tolerances_(tolerances_of<T>(settings)),
        max_steps_(static_cast<int>(settings.max_refinement_steps)),
        batch_(batch_columns(equation.system.factor_nnz, equation.a.n)),
        residuals_(residuals) {}

  // b and x are apart and in the back end's memory. The caller's number for the first column is
  // `label`, or none if there is only one.
  void solve(DenseView<const T> b, DenseView<T> x, Offset label) {
    equation_.apply(b, x);
    // Residuals are stored only where earlier solves have needed them.
    const bool stored = b.columns() <= batch_ && residuals_.size() >= b.rows() * b.columns();
    equation_.measure(b, x,
                      stored ? target_.view(residuals_, b.rows(), b.columns()) : DenseView<T>(),
                      std::span(norms_).first(b.columns()));
    for (Offset first = 0, end = 0; first < b.columns(); first = end) {
      Active active;
      for (; end < b.columns() && active.count < batch_; ++end) {
        if (norms_[end].finite && !tolerances_.passes(norms_[end])) active.add(end);
      }
      const int steps = refine(b, x, active, stored);
      for (Offset j = first; j < end; ++j) {
        conclude({columns_of(b, j), columns_of(x, j), norms_[j], steps},
                 label == none ? none : label + j);
      }
    }
  }

  StatusData status;  // where the first failure stands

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

  int refine(DenseView<const T> b, DenseView<T> x, Active active, bool stored) {
    int steps = 0;
    for (; active.count > 0 && steps < max_steps_; ++steps) {
      target_.reserve(residuals_, b.rows() * active.count);
      active = refine_once(b, x, active, stored && steps == 0);
    }
    return steps;
  }

  // One block holds in turn the residuals, the corrections and the trial solutions.
  Active refine_once(DenseView<const T> b, DenseView<T> x, const Active& active, bool stored) {
    const DenseView<T> block = target_.view(residuals_, b.rows(), active.count);
    Norms tried;
    if (stored) {
      for (Offset k = 0; k < active.count; ++k) {
        const Offset j = active.columns[k];
        if (j != k) target_.copy(columns_of(block, k), columns_of(block, j));
      }
    } else {
      active.for_each_run([&](Offset k, Offset length) {
        const Offset j = active.columns[k];
        equation_.measure(columns_of(b, j, length), columns_of(x, j, length),
                          columns_of(block, k, length), std::span(tried).subspan(k, length));
      });
    }
    equation_.apply(block, block);
    for (Offset k = 0; k < active.count; ++k) {
      target_.backend().combine(b.rows(), T(1), x.column(active.columns[k]), T(1), block.column(k));
    }
    active.for_each_run([&](Offset k, Offset length) {
      equation_.measure(columns_of(b, active.columns[k], length), columns_of(block, k, length), {},
                        std::span(tried).subspan(k, length));
    });

    Active next;
    for (Offset k = 0; k < active.count; ++k) {
      const Offset j = active.columns[k];
      if (tolerances_.worth_repeating(norms_[j], tried[k])) next.add(j);
      if (tolerances_.excess(tried[k]) >= tolerances_.excess(norms_[j])) continue;
      target_.copy(columns_of(x, j), columns_of(block, k));
      norms_[j] = tried[k];
    }
    return next;
  }

  void conclude(Column<T> column, Offset label) {
    if (!tolerances_.passes(column.norms) ||
        consistency_in_doubt(equation_.system, tolerances_, column.norms)) {
      if (!rescue_) rescue_.emplace(equation_, tolerances_, max_steps_);
      const StatusData outcome = (*rescue_)(column);
      if (status.code == StatusCode::success && outcome.code != StatusCode::success) {
        status.code = outcome.code;
        status.index = outcome.index;
        status.message = outcome.message;
        if (label != none) status.message += message({" (right-hand side ", label, ")"});
      }
    }
    const auto raise = [&](double& worst, double value) {
      worst =
          column.norms.finite ? std::max(worst, value) : std::numeric_limits<double>::infinity();
    };
    raise(status.backward_error, column.norms.backward_error);
    raise(status.scaled_residual, scaled_residual(column.norms));
    status.refinement_steps = std::max(status.refinement_steps, column.steps);
  }

  const Equation<T>& equation_;
  const Target<T>& target_;
  Tolerances tolerances_;
  int max_steps_;
  Offset batch_;
  Buffer<T>& residuals_;
  Norms norms_;
  std::optional<Rescue<T>> rescue_;
};

}  // namespace

template <class T>
Status checked_solve(const System<T>& system, const Settings& settings, Operation operation,
                     DenseView<const T> b, DenseView<T> x, SolveScratch<T>& scratch) {
  const Target<T>& target = system.target;
  const Offset n = b.rows();
  const Offset width = std::min(chunk_columns, b.columns());
  const bool stage_x = x.memory() != target.memory();
  const bool stage_b = b.memory() != target.memory() || overlap(b, x);
  target.reserve(scratch.for_factors, system.inverse().scratch_bytes(width));
  if (stage_b) target.reserve(scratch.b, n * width);
  if (stage_x) target.reserve(scratch.x, n * width);
  const Equation<T> equation{system, operation, system.matrix.csr(operation),
                             system.matrix.row_norms(operation), scratch.for_factors.data()};

  ChunkSolver<T> solver(equation, settings, scratch.residuals);
  for (Offset first = 0; first < b.columns(); first += width) {
    const Offset count = std::min(width, b.columns() - first);
    const DenseView<const T> given_b = columns_of(b, first, count);
    const DenseView<T> given_x = columns_of(x, first, count);
    if (stage_b) target.copy(target.view(scratch.b, n, count), given_b);
    const DenseView<const T> chunk_b = stage_b ? target.view(scratch.b, n, count) : given_b;
    const DenseView<T> chunk_x = stage_x ? target.view(scratch.x, n, count) : given_x;
    solver.solve(chunk_b, chunk_x, b.columns() > 1 ? first + system.matrix.input().base : none);
    if (stage_x) target.copy(given_x, chunk_x);
  }
  // The residual has waited for everything but the copy of a correction.
  if (solver.status.refinement_steps > 0) target.executor()->synchronize();
  return Status(std::move(solver.status));
}

#define FROND_INSTANTIATE(T)                                                                      \
  template Status checked_solve(const System<T>&, const Settings&, Operation, DenseView<const T>, \
                                DenseView<T>, SolveScratch<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
