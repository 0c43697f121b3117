// All the ranks, as one back end of the first.
//
// The solver's policy runs on the first rank alone, exactly as in one process: the choice of method
// and scales, the search for the rank, refinement and the verdict. Its vectors are whole, and lie
// there. Whenever it needs the matrix or the factors it broadcasts a request, which all the ranks
// then serve together. So there is one verdict, and the ranks cannot come to differ.
#pragma once

#include "core/settings.hpp"
#include "distributed/rank_blocks.hpp"
#include "solver/partition.hpp"

namespace frond::detail::mpi {

enum class Task {
  done,
  inspect,
  plausibly_definite,
  largest_entry,
  gather_pattern,
  gather_sizes,
  row_norms,
  diagonal_scale,
  rescale_rows,
  multiply,
  residual,
  doubled_residual,
  lay_out,
  factor,
  apply,
  determinant,
};

// A solver has up to three plans at a time, but only one set of factors.
enum class Layout { symmetric, general, blocks };

struct Request {
  Task task = Task::done;
  Operation operation = Operation::plain;
  // Of the vectors; or, for `doubled_residual`, how many components are measured.
  Index count = 1;
  double tolerance = 0;
  // What `inspect` compares, which sizes are gathered, or whether a residual or a scale is kept.
  int choice = 0;
  Layout layout = Layout::general;
  Method method = Method::lu;
  Pivoting pivoting = {};
};

// The first rank's arrays for a request, and the answers. The other ranks have none.
template <class T>
struct Operands {
  DenseView<const T> b = {};
  DenseView<const T> x = {};
  DenseView<T> y = {};
  std::array<const Real<T>*, 2> scales = {};
  Real<T>* reals = nullptr;
  // Each row's component, complemented if it is a null row.
  const Index* components = nullptr;
  std::span<ResidualNorms> norms = {};
  std::span<ComponentNorms> component_norms = {};
  // The block of each row and of each column, to which scaling is confined.
  std::array<const Index*, 2> blocks = {};
  const Plan* plan = nullptr;
  const BlockPlan* block_plan = nullptr;

  double number = 0;
  ValueFacts facts = {};
  Array<double> sizes = {};
  FactorSummary summary = {};
  ScaledDeterminant determinant = {};
};

template <class T>
class Service {
 public:
  // `ranks` must outlive it. The context names a GPU, or the CPU.
  Service(Ranks& ranks, const Context& context, const Settings& limits)
      : ranks(ranks),
        matrix(ranks, Context::cpu().with_threads(context.threads()), limits.host_memory_limit),
        gpu(open_gpu(context, limits.device_memory_limit)),
        messages(context),
        trees_{RankFactors<T>(setting()), RankFactors<T>(setting())},
        blocks_(setting()) {}

  // Collective. The first rank runs `body` while the others serve it. All throw if it does.
  void lead(Callback<> body);
  // For the first rank, within `lead`.
  void ask(const Request& request, Operands<T>& operands);

  // Collective: three blocks of extended vectors, with zeros at the ghosts of the first.
  [[nodiscard]] std::array<DenseView<T>, 3> vectors(Index columns);

  // Those of the last factorization.
  [[nodiscard]] RankInverse<T>& factors();

  Ranks& ranks;
  RowMatrix<T> matrix;
  std::unique_ptr<const Target<T>> gpu;  // for this rank's subtrees, or null
  DeviceMessages messages;
  // On the first rank, those of its solver.
  TwoWayPattern* pattern = nullptr;
  const Partition* partition = nullptr;

 private:
  void serve(const Request& request, Operands<T>& operands);
  void serve_rescale_rows(const Request& request, Operands<T>& operands);
  void serve_doubled_residual(const Request& request, Operands<T>& operands);
  [[nodiscard]] std::array<Real<T>*, 3> reals();
  template <class X>
  void scatter(const X* whole, X* extended);
  template <class X>
  void gather(const X* extended, X* whole);

  [[nodiscard]] std::unique_ptr<Target<T>> open_gpu(const Context& context,
                                                    std::size_t limit) const;
  [[nodiscard]] RankSetting<T> setting() { return {ranks, groups_, matrix, gpu.get(), messages}; }
  void turn_to(Layout layout);

  Groups groups_;
  std::array<RankFactors<T>, 2> trees_;
  RankBlocks<T> blocks_;
  Layout layout_ = Layout::symmetric;
  Buffer<T> vectors_;
  Index vector_columns_ = 0;
};

// The first rank's back end, whose calls must come within `lead`. The service must outlive it.
//
// The first rank is to hold little more than the others while they factor. So the back end frees
// the maps of a tree's entries once it has dealt them out, and all of the pattern but its offsets.
// The policy reads that only after it has asked for magnitudes, to plan or to match, or has met an
// entry that is not finite or a null pivot of LU. It is then gathered again.
template <class T>
TargetParts<T> make_target(Service<T>& service);

}  // namespace frond::detail::mpi
