#include "solver/schur/schur_solver.hpp"

#include "core/call_options.hpp"
#include "core/costs.hpp"
#include "core/message.hpp"
#include "core/scan.hpp"
#include "solver/guard.hpp"
#include "solver/open/opened.hpp"
#include "solver/schur/substructure.hpp"
#include "solver/workspace.hpp"

namespace frond::detail {
namespace {

constexpr Offset block_columns = 64;
// A larger complement has 2^31 entries or more, and cannot be given as a sparse matrix.
constexpr Index largest_factored_complement = 46340;

// The entries of the interface's columns (side 0) or rows that lie in the interior.
template <class T>
SparseLines<T> border_of(const TwoWayPattern& pattern, std::span<const T> values,
                         std::span<const Index> interface, std::span<const Index> place, int side) {
  const Pattern& lines = side == 0 ? pattern.by_column() : pattern.by_row;
  SparseLines<T> border;
  for (const Index line : interface) {
    for (Index e = lines.offsets[line]; e < lines.offsets[line + 1]; ++e) {
      const T value = values[side == 0 ? pattern.row_entry[e] : e];
      if (place[lines.columns[e]] == none && value != T{}) border.add(lines.columns[e], value);
    }
    border.close_line();
  }
  return border;
}

// The interface's rows, in its own numbering, without the entries that lie in the interior.
template <class T>
SparseLines<T> corner_of(const Pattern& rows, std::span<const T> values,
                         std::span<const Index> interface, std::span<const Index> place) {
  SparseLines<T> corner;
  for (const Index i : interface) {
    for (Index e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
      if (place[rows.columns[e]] != none) corner.add(place[rows.columns[e]], values[e]);
    }
    corner.close_line();
  }
  return transposed(transposed(corner, corner.count()), corner.count());  // which sorts each
}

// The first failure, and the worst of each measure.
Status merged(const Status& first, const Status& next) {
  if (!first || !next) return first ? next : first;
  return Status({.backward_error = std::max(first.backward_error(), next.backward_error()),
                 .scaled_residual = std::max(first.scaled_residual(), next.scaled_residual()),
                 .refinement_steps = std::max(first.refinement_steps(), next.refinement_steps())});
}

}  // namespace

template <class T>
SchurSolver<T>::SchurSolver(const std::shared_ptr<const AnalysisData>& analysis,
                            const Context& context)
    : Base(analysis, context,
           choose_placement(*analysis, context, workload<T>(*analysis->planning, context))) {}

// The interior must not leave a GPU by itself. On the host it keeps `auto`, and so plans again if
// its analysis was for a GPU.
template <class T>
SchurSolver<T>::Parts::Parts(const SchurSolver& owner, const Target<T>& target)
    : interior(owner.analysis_->interior->analysis,
               owner.device() == Device::cpu ? owner.context()
                                             : on_device(owner.context(), owner.device()),
               {owner.device(), {}}),
      values(target, *owner.analysis_->interior),
      interface(target.executor(), owner.interface()) {}

template <class T>
double SchurSolver<T>::factor_work() const {
  const Planning& planning = *analysis_->planning;
  return static_cast<double>(planning.factor_nnz()) +
         planning.factor_flops() / cost::flops_per_entry;
}

template <class T>
Status SchurSolver<T>::eliminate(const ValueFacts& /*facts*/, Progress& /*progress*/) {
  if (!parts_) parts_.emplace(*this, system_->target);
  ++this->layout_version_;
  ExactSolver<T>& interior = parts_->interior;
  interior.options = with_call_options(interior.options, this->options);
  const Status status = interior.factor(parts_->values.take_from(system_->matrix));
  adopt_interior();
  return status.code() == StatusCode::singular ? interior_status() : status;
}

template <class T>
void SchurSolver<T>::adopt_interior() {
  system_->inverse = this;
  system_->factor_nnz = parts_->interior.planning().factor_nnz();
}

template <class T>
Status SchurSolver<T>::interior_status() const {
  const std::vector<NullPivot>& pivots = parts_->interior.factored().summary.null_pivots;
  if (pivots.empty()) return {};
  const Offset order = this->input().n() - interface_size();
  const Offset row = pivots.front().row + this->input().base;
  return Status(
      {StatusCode::singular, row,
       message({"the interior is singular, with rank ", order - std::ssize(pivots), " of ", order,
                ", so there is no Schur complement: row ", row, " has a null pivot"})});
}

template <class T>
Status SchurSolver<T>::complement(DenseView<T> s) const {
  const System<T>& system = this->factored();
  if (system.n() == 0) return {};
  Status status = interior_status();
  if (!status) return status;
  const Opened<T>* opened = open_inverse(parts_->interior, "schur", status);
  if (opened == nullptr) return status;
  const TwoWayPattern& pattern = *this->input().pattern;
  Array<T> storage;
  const std::span<const T> values = system.matrix.host_values(storage);
  Array<Index> place = filled(system.n(), none);
  for (Index k = 0; k < interface_size(); ++k) place[interface()[k]] = k;
  return form_complement<T>(*opened, system.target,
                            {{border_of(pattern, values, interface(), place, 0),
                              border_of(pattern, values, interface(), place, 1)}},
                            corner_of(pattern.by_row, values, interface(), place), s);
}

template <class T>
template <class Body>
Status SchurSolver<T>::in_blocks(Offset columns, Operation operation, const Body& body) const {
  const System<T>& system = this->factored();
  if (system.n() == 0 || columns == 0) return {};
  Status status = interior_status();
  if (!status) return status;
  this->run_applying(columns, [&] {
    const Substructure<T> parts(system, parts_->interface, operation,
                                std::min(block_columns, columns));
    const auto solve = [&](DenseView<T> v) {
      status = merged(status, parts_->interior.solve_under(settings(), v, v, operation));
    };
    for (Offset first = 0; first < columns; first += block_columns)
      body(parts, first, std::min(block_columns, columns - first), solve);
    system.target.executor()->synchronize();
  });
  return status;
}

template <class T>
Status SchurSolver<T>::condense(DenseView<const T> b, DenseView<T> g, Operation operation) const {
  return in_blocks(b.columns(), operation,
                   [&](const Substructure<T>& parts, Offset j, Offset count, const auto& solve) {
                     parts.condense(columns_of(b, j, count), columns_of(g, j, count), solve);
                   });
}

template <class T>
Status SchurSolver<T>::expand(DenseView<const T> b, DenseView<const T> on_interface, DenseView<T> x,
                              Operation operation) const {
  return in_blocks(b.columns(), operation,
                   [&](const Substructure<T>& parts, Offset j, Offset count, const auto& solve) {
                     parts.expand(columns_of(b, j, count), columns_of(on_interface, j, count),
                                  columns_of(x, j, count), solve);
                   });
}

template <class T>
const Twin<T>* SchurSolver<T>::factored_complement() const {
  const auto renew = [&](std::unique_ptr<std::unique_ptr<Twin<T>>>& kept) {
    if (!kept) kept = std::make_unique<std::unique_ptr<Twin<T>>>();
    std::unique_ptr<Twin<T>> twin = std::move(*kept);
    const Index m = interface_size();
    if (m == 0 || m > largest_factored_complement) return;
    Array<T> s(Offset{m} * m);
    if (!complement(dense(s.data(), m, m))) return;
    if (twin) {
      twin->status = twin->solver.factor(s);
    } else {
      const Array<Index> offsets = tabulate<Index>(m + 1, [&](Index j) { return j * m; });
      const Array<Index> rows = tabulate<Index>(m * m, [&](Index e) { return e % m; });
      const Options options = Options()
                                  .ordering(Ordering::natural)
                                  .matching(Matching::none)
                                  .block_triangular(Use::never)
                                  .host_memory_limit(settings().host_memory_limit)
                                  .device_memory_limit(settings().device_memory_limit);
      twin = std::make_unique<Twin<T>>(csc(m, offsets, rows, s), 0, options,
                                       on_device(this->context(), this->device()));
    }
    if (twin->status) {
      const System<T>& inner = parts_->interior.factored();
      const System<T>& outer = twin->solver.factored();
      system_->exact = inner.exact && outer.exact;
      system_->doubt = std::max(inner.doubt, outer.doubt);
    }
    *kept = std::move(twin);
  };
  const Twin<T>* twin = parts_->complement.get(this->values_version(), renew).get();
  return twin != nullptr && twin->status ? twin : nullptr;
}

template <class T>
std::size_t SchurSolver<T>::scratch_bytes(Offset rhs_count) const {
  return std::max(parts_->interior.factors().scratch_bytes(rhs_count),
                  factored_complement()->solver.factors().scratch_bytes(rhs_count));
}

template <class T>
void SchurSolver<T>::apply(Operation operation, DenseView<const T> b, DenseView<T> x,
                           std::byte* scratch, Stream stream) const {
  const Target<T>& target = system_->target;
  const Substructure<T> parts(*system_, parts_->interface, operation, b.columns());
  const Buffer<T> condensed(target.executor(), interface_size() * b.columns());
  const DenseView<T> g = target.view(condensed, interface_size(), b.columns());
  const auto solve = [&](DenseView<T> v) {
    parts_->interior.factors().apply(operation, v, v, scratch, stream);
  };
  parts.condense(b, g, solve);
  factored_complement()->solver.factors().apply(operation, g, g, scratch, stream);
  parts.expand(b, g, x, solve);
}

template <class T>
const Twin<T>& SchurSolver<T>::whole_twin() const {
  const Twin<T>* twin = nullptr;
  run_guarded(this->context(), factor_work(), [&] {
    twin = &twin_of(*this, "solve", Options(this->options).kind(Kind::automatic), this->device(),
                    whole_);
  });
  return *twin;
}

template <class T>
Status SchurSolver<T>::solve(DenseView<const T> b, DenseView<T> x, Operation operation) const {
  const System<T>& system = this->factored();
  if (!check_blocks<T>(b, x, system.n())) return {};
  const Twin<T>* complement = nullptr;
  run_guarded(this->context(), factor_work() + 1.0 * interface_size() * interface_size(),
              [&] { complement = factored_complement(); });
  DenseMatrix<T> kept;  // b, where the first answer would overwrite it
  if (complement != nullptr) {
    if (overlap(b, x)) {
      kept = guarded([&] { return DenseMatrix<T>(b.rows(), b.columns()); });
      system.target.copy(kept, b);
      b = std::as_const(kept).view();
    }
    Status status = Base::solve(b, x, operation);
    if (status || settings().max_refinement_steps == 0) return status;
  }
  const Twin<T>& twin = whole_twin();
  return twin.has_factors() ? twin.solver.solve_under(settings(), b, x, operation) : twin.status;
}

template <class T>
bool SchurSolver<T>::increase_quality() {
  return parts_ && parts_->interior.increase_quality();
}

template <class T>
ReportData SchurSolver<T>::describe() const {
  ReportData report =
      detail::describe(this->input(), workload<T>(*analysis_->planning, this->context()));
  report.kind = analysis_->planning->kind;
  return report;
}

template <class T>
Report SchurSolver<T>::report() const {
  if (!parts_) return Base::report();
  return guarded([&] {
    const ReportData outer = data_of(Base::report());
    ReportData report = data_of(parts_->interior.report());
    report.nnz = outer.nnz;
    report.peak_host_bytes += outer.peak_host_bytes;
    report.peak_device_bytes += outer.peak_device_bytes;
    std::erase_if(report.notes,
                  [&](const auto& note) { return std::ranges::count(outer.notes, note) > 0; });
    report.notes.insert(report.notes.begin(), outer.notes.begin(), outer.notes.end());
    return Report(std::move(report));
  });
}

#define FROND_INSTANTIATE(T) template class SchurSolver<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
