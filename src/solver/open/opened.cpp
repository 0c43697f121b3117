#include "solver/open/opened.hpp"

#include "core/message.hpp"
#include "core/scan.hpp"
#include "numeric/open/in_place.hpp"
#include "solver/rank/probe.hpp"

namespace frond::detail {
namespace {

template <class T>
bool is_one_piece(const ExactSolver<T>& solver) {
  const BlockPlan* blocks = solver.planning().blocks.get();
  return blocks == nullptr ||
         (blocks->frontal.empty() && blocks->coupling_nnz == 0 && solver.device() == Device::cpu);
}

// Whether C is B's mirror image but for rounding.
template <class T>
bool is_mirrored(Method method, const std::array<SparseLines<T>, 2>& sides) {
  if (method == Method::lu || sides[0].offsets != sides[1].offsets ||
      sides[0].indices != sides[1].indices) {
    return false;
  }
  return std::ranges::equal(sides[0].values, sides[1].values, [&](T b, T c) {
    return size_of(host::mirror(method, b) - c) <= plain_asymmetry<T> * size_of(b);
  });
}

}  // namespace

template <class T>
Opened<T>::Opened(const ExactSolver<T>& solver) : solver(solver), system(solver.factored()) {
  if (const Plan* plan = solver.planning().plan.get()) {
    tree.emplace(FactoredTree<T>{dynamic_cast<const SubtreeFactors<T>&>(solver.factors()), *plan,
                                 system.method});
  } else {
    const auto& factors = dynamic_cast<const BlockFactors<T>&>(solver.factors());
    triangles =
        triangles_of(factors.export_sparse([](const Factors<T>& /*frontal*/) {}), system.method);
  }
  for (const int side : {0, 1})
    scales[side] = system.target.download(system.scales.undropped(side), system.n());
}

template <class T>
Status Opened<T>::stability() const {
  if (system.exact) return {};
  return Status(
      {StatusCode::inaccurate, -1,
       "entries grew too much in the elimination, so only a checked solve can be trusted"});
}

template <class T>
double Opened<T>::solve_error() const {
  if (solver.fixed_settings().apply_only) return 0;
  return error_.get(0,
                    [&](auto& kept) { kept = std::make_unique<double>(Probe<T>(system).error()); });
}

template <class T>
Status Opened<T>::as_inverse() const {
  if (!system.summary.null_pivots.empty()) return solver.outcome();
  if (!system.exact) return stability();
  const double error = solve_error();
  if (error <= most_open_error<T>()) return {};
  return Status({.code = StatusCode::inaccurate,
                 .message = message({"the matrix is so ill-conditioned that a solve without ",
                                     "refinement errs by ", error,
                                     ", so only a checked solve can be trusted"}),
                 .forward_error = error});
}

template <class T>
Openings<T>& openings_of(const Solver<T>& solver) {
  std::call_once(solver.openings_made, [&] { solver.openings = std::make_shared<Openings<T>>(); });
  return *solver.openings;
}

template <class T>
Options options_to_open(const ExactSolver<T>& solver) {
  return Options(solver.options)
      .kind(kind_of(solver.factored().method))
      .block_triangular(Use::never)
      .pivot_perturbation(0);
}

template <class T>
const Opened<T>* open(const ExactSolver<T>& solver, std::string_view call, Status& status) {
  const ExactSolver<T>* source = &solver;
  if (solver.factored().summary.perturbed_count > 0 || !is_one_piece(solver)) {
    const Twin<T>& twin = twin_of(solver, call, options_to_open(solver),
                                  device_to_open(solver.device()), openings_of(solver).twin);
    if (!twin.has_factors()) {
      status = twin.status;
      return nullptr;
    }
    source = &twin.solver;
  }
  return &openings_of(solver).opened.get(solver.values_version(), [&](auto& opened) {
    opened.reset();
    opened = std::make_unique<Opened<T>>(*source);
  });
}

template <class T>
const Opened<T>* open_inverse(const ExactSolver<T>& solver, std::string_view call, Status& status) {
  if (!solver.factored().summary.null_pivots.empty()) {
    status = solver.outcome();
    return nullptr;
  }
  const Opened<T>* opened = open(solver, call, status);
  if (opened != nullptr) status = opened->as_inverse();
  return status ? opened : nullptr;
}

// Vectors that are nearly as many as the rows leave no path out.
template <class T>
void add_products(const Opened<T>& opened, Border<T> border, Sums<T> sums) {
  const System<T>& system = opened.system;
  border.mirrored = is_mirrored(system.method, border.sides);
  for (const int side : {0, 1}) {
    SparseLines<T>& lines = border.sides[side];
    for (std::size_t e = 0; e < lines.indices.size(); ++e)
      lines.values[e] *= opened.scales[side][lines.indices[e]];
  }
  if (!opened.tree) return add_products(opened.triangles, border, sums);
  const bool few = border.mirrored || border.sides[1 - border.fewer()].count() < system.n();
  const auto* device = dynamic_cast<const OpensInPlace<T>*>(&opened.tree->factors);
  if (few && (device != nullptr ? device->add_products(border, sums)
                                : add_products_by_fronts(*opened.tree, border, sums))) {
    return;
  }
  add_products_by_sweeps(system.target, *opened.tree, border, sums);
}

template <class T>
Status fill_on_host(const Target<T>& target, DenseView<T> out, Callback<DenseView<T>> fill) {
  if (out.rows() == 0 || out.columns() == 0) return {};
  Array<T> staged(out.memory() == Memory::host ? 0 : out.rows() * out.columns());
  const DenseView<T> block = staged.empty() ? out : dense(staged.data(), out.rows(), out.columns());
  const Offset grain = 1 + item_grain / out.rows();
  parallel_for(out.columns(), grain, [&](Offset begin, Offset end) {
    for (Offset j = begin; j < end; ++j) std::fill_n(block.column(j), block.rows(), T{});
  });
  fill(block);
  if (!staged.empty()) {
    target.copy(out, block);
    target.executor()->synchronize();
  }
  if (holds_for_all(static_cast<Index>(out.columns()), static_cast<Index>(grain),
                    [&](Index j) { return all_finite(block.column(j), block.rows()); })) {
    return {};
  }
  return Status({StatusCode::not_finite, -1, "the result has an entry that is not finite"});
}

#define FROND_INSTANTIATE(T)                                                                \
  template struct Opened<T>;                                                                \
  template Openings<T>& openings_of(const Solver<T>&);                                      \
  template Options options_to_open(const ExactSolver<T>&);                                  \
  template const Opened<T>* open(const ExactSolver<T>&, std::string_view, Status&);         \
  template const Opened<T>* open_inverse(const ExactSolver<T>&, std::string_view, Status&); \
  template void add_products(const Opened<T>&, Border<T>, Sums<T>);                         \
  template Status fill_on_host(const Target<T>&, DenseView<T>, Callback<DenseView<T>>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
