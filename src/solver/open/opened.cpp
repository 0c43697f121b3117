#include "solver/open/opened.hpp"

#include "core/message.hpp"
#include "core/scan.hpp"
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

template <class T>
void scale(const Opened<T>& opened, Border<T>& border) {
  border.mirrored = is_mirrored(opened.system.method, border.sides);
  for (const int side : {0, 1}) {
    SparseLines<T>& lines = border.sides[side];
    for (std::size_t e = 0; e < lines.indices.size(); ++e)
      lines.values[e] *= opened.scales[side][lines.indices[e]];
  }
}

// Vectors that are nearly as many as the rows do not.
template <class T>
bool leaves_paths_out(const Opened<T>& opened, const Border<T>& border) {
  return border.mirrored || border.sides[1 - border.fewer()].count() < opened.system.n();
}

Status overflow() {
  return Status({StatusCode::not_finite, -1, "the result has an entry that is not finite"});
}

}  // namespace

template <class T>
const OpensInPlace<T>* Opened<T>::in_place() const {
  return tree ? dynamic_cast<const OpensInPlace<T>*>(&tree->factors) : nullptr;
}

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

template <class T>
void add_products(const Opened<T>& opened, Border<T> border, Sums<T> sums) {
  scale(opened, border);
  if (!opened.tree) return add_products(opened.triangles, border, sums);
  const OpensInPlace<T>* device = opened.in_place();
  if (leaves_paths_out(opened, border) &&
      (device != nullptr ? device->add_products(border, sums)
                         : add_products_by_fronts(*opened.tree, border, sums))) {
    return;
  }
  add_products_by_sweeps(opened.system.target, *opened.tree, border, sums);
}

template <class T>
Status form_complement(const Opened<T>& opened, const Target<T>& target, Border<T> border,
                       const SparseLines<T>& corner, DenseView<T> s) {
  if (const OpensInPlace<T>* device = opened.in_place()) {
    Border<T> scaled = border;
    scale(opened, scaled);
    const std::optional<bool> finite =
        leaves_paths_out(opened, scaled) ? device->complement(scaled, corner, s) : std::nullopt;
    if (finite) return *finite ? Status() : overflow();
  }
  return fill_on_host<T>(target, s, [&](DenseView<T> block) {
    for (Index i = 0; i < corner.count(); ++i) {
      for (Offset e = corner.offsets[i]; e < corner.offsets[i + 1]; ++e)
        block.column(corner.indices[e])[i] = corner.values[e];
    }
    add_products(opened, std::move(border), {block.data(), {block.stride(), 1}, -1});
  });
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
  return hand_over(target, block, out);
}

template <class T>
Status hand_over(const Target<T>& target, DenseView<T> result, DenseView<T> out) {
  if (result.data() != out.data()) {
    target.copy(out, result);
    target.executor()->synchronize();
  }
  const auto runs = static_cast<Index>(divide_up<Offset>(result.rows(), item_grain));
  const auto is_finite_run = [&](Index k) {
    const Offset top = Offset{k % runs} * item_grain;
    return all_finite(result.column(k / runs) + top,
                      std::min<Offset>(item_grain, result.rows() - top));
  };
  if (holds_for_all(static_cast<Index>(runs * result.columns()),
                    static_cast<Index>(1 + item_grain / result.rows()), is_finite_run)) {
    return {};
  }
  return overflow();
}

#define FROND_INSTANTIATE(T)                                                                \
  template struct Opened<T>;                                                                \
  template Openings<T>& openings_of(const Solver<T>&);                                      \
  template Options options_to_open(const ExactSolver<T>&);                                  \
  template const Opened<T>* open(const ExactSolver<T>&, std::string_view, Status&);         \
  template const Opened<T>* open_inverse(const ExactSolver<T>&, std::string_view, Status&); \
  template void add_products(const Opened<T>&, Border<T>, Sums<T>);                         \
  template Status form_complement(const Opened<T>&, const Target<T>&, Border<T>,            \
                                  const SparseLines<T>&, DenseView<T>);                     \
  template Status hand_over(const Target<T>&, DenseView<T>, DenseView<T>);                  \
  template Status fill_on_host(const Target<T>&, DenseView<T>, Callback<DenseView<T>>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
