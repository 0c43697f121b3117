// The device's incomplete factors: their memory, and the launches that make and apply them.
#include "gpu/incomplete/factors.hpp"

#include <algorithm>
#include <optional>

#include "core/scan.hpp"
#include "gpu/incomplete/kernels.hpp"
#include "gpu/incomplete/schedule/row_tiles.hpp"
#include "gpu/runtime/cuda.hpp"

namespace frond::detail::gpu {
namespace {

constexpr Offset most_columns = 8;  // in one launch
// Thread blocks for so many levels are launched. More would crowd the L2 cache with their polling.
// From 6 to 16 are within 5% of each other on the gallery's grids.
constexpr Offset levels_in_flight = 8;
constexpr Offset least_blocks = 16;
constexpr Offset most_blocks = 1056;  // fills an H100

Buffer<Index> on_device(const std::shared_ptr<Executor>& device, const Array<Index>& array) {
  return {device, std::span<const Index>(array)};
}

// The pattern of a triangle, and its tiles.
class DeviceTriangle {
 public:
  DeviceTriangle(const std::shared_ptr<Executor>& device, const Pattern& pattern,
                 const Array<Index>& level_first)
      : offsets_(on_device(device, pattern.offsets)), columns_(on_device(device, pattern.columns)) {
    RowTiles tiles = tile_rows(pattern, level_first);
    tile_first_ = on_device(device, tiles.first);
    level_first_ = std::move(tiles.level_first);
  }

  [[nodiscard]] SparseRows rows() const { return {offsets_.data(), columns_.data()}; }
  [[nodiscard]] const Index* tile_first() const { return tile_first_.data(); }
  [[nodiscard]] const Array<Index>& level_first() const { return level_first_; }

 private:
  Buffer<Index> offsets_;
  Buffer<Index> columns_;
  Buffer<Index> tile_first_;
  Array<Index> level_first_;
};

template <class T>
class DeviceIncompleteFactors final : public IncompleteFactors<T> {
 public:
  // The plan is sorted by level.
  DeviceIncompleteFactors(const std::shared_ptr<Executor>& device, const IncompletePlan& plan,
                          const Array<Index>& level_first, Inversion inversion)
      : device_(device),
        n_(plan.n()),
        level_count_(static_cast<Index>(level_first.size()) - 1),
        inversion_(inversion),
        lower_(device, plan.lower, level_first),
        upper_(device, plan.upper, level_first),
        row_order_(on_device(device, plan.row_order)),
        position_(on_device(device, inverse_permutation(plan.column_order))),
        lower_values_(device, plan.lower.nnz()),
        upper_values_(device, plan.upper.nnz()),
        inverse_(device, n_),
        done_(device, n_),
        state_(device, 1) {
    if (plan.symmetric) return;
    column_order_ = on_device(device, plan.column_order);
    lower_transposed_.emplace(device, transposed(plan.lower), level_first);
    upper_transposed_.emplace(device, transposed(plan.upper), level_first);
  }

  Breakdown factor(const Csr<T>& a, const Attempt& attempt, Progress& /*progress*/) override {
    const DeviceScope scope(device_->context().gpu_index());
    const Stream stream = device_->context().stream();
    recipe_ = attempt.recipe;
    device_->clear(lower_values_.data(), lower_values_.size() * sizeof(T));
    device_->clear(upper_values_.data(), upper_values_.size() * sizeof(T));
    check(cudaMemsetAsync(state_.data(), 0xff, sizeof(EliminationState), stream));
    const RowElimination<T> job{n_,
                                lower_.rows(),
                                upper_.rows(),
                                lower_values_.data(),
                                upper_values_.data(),
                                inverse_.data(),
                                row_order_.data(),
                                position_.data(),
                                done_.data(),
                                state_.data()};
    eliminate_rows(job, a, attempt, blocks_for(n_), stream);
    EliminationState state{};
    download(&state, state_.data(), 1, stream);
    return {static_cast<Index>(state.bad_diagonal), state.sound == 0};
  }

  [[nodiscard]] std::size_t scratch_bytes(Offset rhs_count) const override {
    const Offset vectors = exact() ? 2 : 3;
    return ticket_bytes + vectors * std::min(rhs_count, most_columns) * n_ * sizeof(T);
  }

  void apply(Operation operation, DenseView<const T> b, DenseView<T> x, std::byte* scratch,
             Stream stream) const override {
    const DeviceScope scope(device_->context().gpu_index());
    const TriangleSolves passes = triangle_solves(recipe_, upper_values_.size() == 0, operation);
    const Index* rows = row_order_.data();
    const Index* columns = column_order_.size() > 0 ? column_order_.data() : rows;
    if (operation != Operation::plain) std::swap(rows, columns);
    for (Offset j = 0; j < b.columns(); j += most_columns) {
      apply_passes(passes, static_cast<Index>(std::min(most_columns, b.columns() - j)),
                   {b.column(j), b.stride(), rows}, {x.column(j), x.stride(), columns}, scratch,
                   stream);
    }
  }

 private:
  static constexpr std::size_t ticket_bytes = 256;
  static_assert(2 * most_columns * sizeof(unsigned) <= ticket_bytes);

  [[nodiscard]] bool exact() const { return inversion_.method == TriangularMethod::exact; }
  // Two levels take a launch each, and need no marks in the vectors.
  [[nodiscard]] bool waits() const { return exact() && level_count_ > 2; }

  // For so many warps' work in all.
  [[nodiscard]] Index blocks_for(Offset items) const {
    const Offset wanted = levels_in_flight * items / level_count_ / row_block_warps;
    return static_cast<Index>(std::min(std::clamp(wanted, least_blocks, most_blocks),
                                       divide_up<Offset>(items, row_block_warps)));
  }

  [[nodiscard]] const DeviceTriangle& triangle_of(const TriangleSolve& pass) const {
    const auto& own = pass.lower ? lower_transposed_ : upper_transposed_;
    if (pass.transposed && own) return *own;
    return pass.forward() ? lower_ : upper_;
  }

  // Without its vectors.
  [[nodiscard]] RowSweep<T> sweep_of(const TriangleSolve& pass) const {
    const DeviceTriangle& triangle = triangle_of(pass);
    return {.rows = triangle.rows(),
            .tile_first = triangle.tile_first(),
            .tile_count = triangle.level_first().back(),
            .forward = pass.forward(),
            .values = (pass.lower ? lower_values_ : upper_values_).data(),
            .transposed = pass.transposed ? (pass.lower ? lower_ : upper_).rows() : SparseRows(),
            .inverse = pass.has_diagonal ? inverse_.data() : nullptr,
            .conjugated = pass.conjugated,
            .stride = n_};
  }

  void apply_passes(const TriangleSolves& passes, Index width, NumberedColumns<const T> b,
                    NumberedColumns<T> x, std::byte* scratch, Stream stream) const {
    auto* tickets = reinterpret_cast<unsigned*>(scratch);
    T* vectors = reinterpret_cast<T*>(scratch + ticket_bytes);
    const Offset size = Offset{width} * n_;
    if (waits()) {
      check(cudaMemsetAsync(scratch, 0xff, ticket_bytes + passes.count * size * sizeof(T), stream));
    }
    for (int p = 0; p < passes.count; ++p) {
      RowSweep<T> job = sweep_of(passes.all[p]);
      job.columns = width;
      job.b = b;
      job.y = job.x = vectors + (waits() ? p * size : 0);
      if (p + 1 == passes.count) job.copy = x;
      if (waits()) {
        sweep_waiting(job, tickets + p * most_columns, blocks_for(job.tile_count), stream);
      } else if (exact()) {
        sweep_levels(job, triangle_of(passes.all[p]).level_first(), stream);
      } else {
        sum_series(job, vectors + size, vectors + 2 * size, stream);
      }
      b = {job.x, n_};
    }
  }

  void sweep_levels(const RowSweep<T>& job, const Array<Index>& level_first, Stream stream) const {
    for (Index step = 0; step < level_count_; ++step) {
      const Index level = job.forward ? step : level_count_ - 1 - step;
      RowSweep<T> part = job;
      part.tile_first += level_first[level];
      part.tile_count = level_first[level + 1] - level_first[level];
      if (step + 1 == level_count_ && job.copy.data) part.x = nullptr;
      sweep_at_once(part, stream);
    }
  }

  void sum_series(const RowSweep<T>& job, T* last, T* next, Stream stream) const {
    for (int term = 0; term <= inversion_.terms; ++term, std::swap(last, next)) {
      RowSweep<T> part = job;
      part.y = term == 0 ? nullptr : last;
      if (term < inversion_.terms) part.copy = {};
      part.x = term < inversion_.terms ? next : job.copy.data ? nullptr : job.x;
      sweep_at_once(part, stream);
    }
  }

  std::shared_ptr<Executor> device_;
  Index n_;
  Index level_count_;
  Inversion inversion_;
  DeviceTriangle lower_;
  DeviceTriangle upper_;
  std::optional<DeviceTriangle> lower_transposed_;  // unless it is the other triangle
  std::optional<DeviceTriangle> upper_transposed_;
  Buffer<Index> row_order_;
  Buffer<Index> column_order_;  // empty if it is that of the rows
  Buffer<Index> position_;
  Buffer<T> lower_values_;
  Buffer<T> upper_values_;
  Buffer<T> inverse_;
  Buffer<Index> done_;
  Buffer<EliminationState> state_;
  Recipe recipe_ = Recipe::lu;
};

}  // namespace

template <class T>
std::unique_ptr<IncompleteFactors<T>> make_incomplete_factors(
    const std::shared_ptr<Executor>& device, const IncompletePlan& plan, const Levels& levels,
    Inversion inversion) {
  using Made = DeviceIncompleteFactors<T>;
  if (is_identity(levels.order))
    return std::make_unique<Made>(device, plan, levels.first, inversion);
  return std::make_unique<Made>(device, renumbered(plan, levels.order), levels.first, inversion);
}

#define FROND_INSTANTIATE(T)                                              \
  template std::unique_ptr<IncompleteFactors<T>> make_incomplete_factors( \
      const std::shared_ptr<Executor>&, const IncompletePlan&, const Levels&, Inversion);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
