// The device's incomplete factors: their memory, and the launches that make and apply them.
#include "gpu/incomplete/factors.hpp"

#include <algorithm>

#include "gpu/incomplete/kernels.hpp"
#include "gpu/runtime/cuda.hpp"

namespace frond::detail::gpu {
namespace {

constexpr Offset most_columns = 8;  // in one launch
// Thread blocks for so many levels are launched. More would crowd the L2 cache with their polling.
// From 6 to 16 are within 5% of each other on the gallery's grids.
constexpr Offset swept_levels = 8;
// A row applies its pivots as they come, so an early start takes work off the chain.
constexpr Offset eliminated_levels = 32;
constexpr Offset least_blocks = 16;
constexpr Offset most_blocks = 1056;  // fills an H100

SparseRows rows_of(const TiledRows& triangle) {
  return {triangle.rows.offsets.data(), triangle.rows.columns.data()};
}

template <class T>
class DeviceIncompleteFactors final : public IncompleteFactors<T> {
 public:
  DeviceIncompleteFactors(const std::shared_ptr<Executor>& device,
                          std::shared_ptr<const RowSchedule> schedule, Inversion inversion)
      : device_(device),
        schedule_(std::move(schedule)),
        n_(schedule_->n()),
        level_count_(schedule_->node_levels()),
        inversion_(inversion),
        lower_values_(device, schedule_->lower.rows.nnz()),
        upper_values_(device, schedule_->upper.rows.nnz()),
        inverse_(device, n_),
        done_(device, n_),
        state_(device, 1) {}

  Breakdown factor(const Csr<T>& a, const Attempt& attempt, Progress& /*progress*/) override {
    const DeviceScope scope(device_->context().gpu_index());
    const Stream stream = device_->context().stream();
    recipe_ = attempt.recipe;
    device_->clear(lower_values_.data(), lower_values_.size() * sizeof(T));
    device_->clear(upper_values_.data(), upper_values_.size() * sizeof(T));
    check(cudaMemsetAsync(state_.data(), 0xff, sizeof(EliminationState), stream));
    // With one triangle alone, there is nothing to eliminate.
    const bool by_nodes =
        schedule_->node_first.size() > 0 && lower_values_.size() > 0 && upper_values_.size() > 0;
    const Index items = by_nodes ? static_cast<Index>(schedule_->node_first.size()) - 1 : n_;
    const RowElimination<T> job{n_,
                                rows_of(schedule_->lower),
                                rows_of(schedule_->upper),
                                lower_values_.data(),
                                upper_values_.data(),
                                inverse_.data(),
                                schedule_->row_order.data(),
                                schedule_->position.data(),
                                done_.data(),
                                by_nodes ? schedule_->node_first.data() : nullptr,
                                items,
                                state_.data()};
    eliminate_rows(job, a, attempt, blocks_for(items, eliminated_levels), stream);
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
    const Index* rows = schedule_->row_order.data();
    const Index* columns =
        schedule_->column_order.size() > 0 ? schedule_->column_order.data() : rows;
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
  [[nodiscard]] Index blocks_for(Offset items, Offset levels_in_flight) const {
    const Offset wanted = levels_in_flight * items / level_count_ / row_block_warps;
    return static_cast<Index>(std::min(std::clamp(wanted, least_blocks, most_blocks),
                                       divide_up<Offset>(items, row_block_warps)));
  }

  [[nodiscard]] const TiledRows& triangle_of(const TriangleSolve& pass) const {
    if (pass.transposed && !schedule_->symmetric)
      return pass.lower ? schedule_->lower_transposed : schedule_->upper_transposed;
    return pass.forward() ? schedule_->lower : schedule_->upper;
  }

  // Without its vectors.
  [[nodiscard]] RowSweep<T> sweep_of(const TriangleSolve& pass) const {
    const TiledRows& triangle = triangle_of(pass);
    return {.rows = rows_of(triangle),
            .tile_first = triangle.tile_first.data(),
            .tile_count = triangle.level_first.back(),
            .node_width = triangle.rows.nnz() > 0 ? schedule_->node_width.data() : nullptr,
            .forward = pass.forward(),
            .values = (pass.lower ? lower_values_ : upper_values_).data(),
            .transposed = pass.transposed
                              ? rows_of(pass.lower ? schedule_->lower : schedule_->upper)
                              : SparseRows(),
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
        sweep_waiting(job, tickets + p * most_columns, blocks_for(job.tile_count, swept_levels),
                      stream);
      } else if (exact()) {
        sweep_levels(job, triangle_of(passes.all[p]).level_first, stream);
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
      part.substitutes = false;
      part.y = term == 0 ? nullptr : last;
      if (term < inversion_.terms) part.copy = {};
      part.x = term < inversion_.terms ? next : job.copy.data ? nullptr : job.x;
      sweep_at_once(part, stream);
    }
  }

  std::shared_ptr<Executor> device_;
  std::shared_ptr<const RowSchedule> schedule_;
  Index n_;
  Index level_count_;
  Inversion inversion_;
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
    const std::shared_ptr<Executor>& device, const std::shared_ptr<const RowSchedule>& schedule,
    Inversion inversion) {
  return std::make_unique<DeviceIncompleteFactors<T>>(device, schedule, inversion);
}

#define FROND_INSTANTIATE(T)                                              \
  template std::unique_ptr<IncompleteFactors<T>> make_incomplete_factors( \
      const std::shared_ptr<Executor>&, const std::shared_ptr<const RowSchedule>&, Inversion);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
