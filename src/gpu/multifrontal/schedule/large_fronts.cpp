#include "gpu/multifrontal/schedule/large_fronts.hpp"

#include <algorithm>

#include "gpu/multifrontal/schedule/crowds.hpp"

namespace frond::detail::gpu {
namespace {

// A contribution is brought up to date after this many pivots.
constexpr Index contribution_pivots = 1024;
// The columns of one product: as many as the next window needs.
constexpr Index product_columns = Elimination::window_widths.back();
static_assert(contribution_pivots % product_columns == 0, "it must find whole panels");
static_assert(split_pivots == product_columns, "one copy must hold the pivots of an update");

// A block column keeps its lane, so the products of a contribution stay in order.
int side_lane(const ColumnTask& task, int half) {
  return 1 + (task.front + task.column_begin / product_columns + 2 * half) % side_lanes;
}

}  // namespace

void add_contribution_task(TaskBatch<ColumnTask>& batch, Index f, const Front& front) {
  if (front.boundary == 0) return;
  batch.add({0, f, front.summed, front.size(), 0, front.eliminated},
            trapezoid_tiles(front.boundary, front.boundary));
}

Offset library_workspace_bytes(const FrontTable& table, const LibraryUse& library) {
  const auto is_tall = [&](const Front& front) { return front.size() >= library.rows; };
  return std::any_of(table.fronts.begin(), table.fronts.end(), is_tall) ? 1 << 20 : 0;
}

LargeFronts::LargeFronts(FrontTable& table, const PlacedBatch& batch, Arithmetic arithmetic,
                         Program& program)
    : table_(table), arithmetic_(arithmetic), program_(program), split_room_(batch.split_room) {
  const LibraryUse& library = arithmetic.library;
  states_.reserve(batch.large.size());
  for (const auto [f, step_scratch] : batch.large) {
    const Front& front = table.fronts[f];
    states_.push_back({.elimination = {f, front.summed, front.boundary == 0, step_scratch},
                       .by_library = front.boundary >= library.rows &&
                                     front.summed >= library.contribution_pivots && library.load(),
                       .settled = front.summed});
    active_.push_back(&states_.back());
  }
  gather_children();
}

Front& LargeFronts::front_of(const State& state) const {
  return table_.fronts[state.elimination.front()];
}

Address LargeFronts::entry(const Front& front, int half, Index i, Index j) const {
  return (half == 0 ? front.lower : front.upper) +
         (i + Offset{j} * front.stride) * arithmetic_.scalar_bytes;
}

void LargeFronts::gather_children() {
  TaskBatch<ColumnTask> contributions, panels, entries;
  TaskBatch<CrowdTask> crowds;
  TaskBatch<InheritTask> delayed;
  for (const State& state : states_) {
    const Index f = state.elimination.front();
    const Front& front = table_.fronts[f];
    const Index rows = front.own + front.boundary;
    if (state.by_library) {
      contributions.add({0, f, front.own, rows}, trapezoid_tiles(front.boundary, front.boundary));
    }
    panels.add({0, f, 0, front.own}, trapezoid_tiles(rows, front.own));
    entries.add({0, f, 0, front.own}, divide_up(front.own, tile_size));
    add_crowd_task(crowds, table_, f, {0, front.own});
    for (Index c = front.child_begin, place = 0; place < front.inherited(); ++c) {
      const Index count = table_.fronts[c].delayed();
      if (count > 0) delayed.add({0, f, c, place}, count);
      place += count;
    }
  }
  panels.launch(program_, Kernel::gather);
  gathering_ = !contributions.empty();
  contributions.launch(program_, Kernel::gather, side_lanes);
  entries.launch(program_, Kernel::add_entries);
  crowds.launch(program_, Kernel::add_crowds);
  delayed.launch(program_, Kernel::inherit);
}

// Calls `add(state, task)` for each front whose next action is such a task.
template <class Task, class Add>
bool LargeFronts::take_next(const Add& add) {
  bool any = false;
  for (State* state : active_) {
    const std::span<const Action> rest = state->elimination.actions().subspan(state->next);
    if (rest.empty() || !std::holds_alternative<Task>(rest[0])) continue;
    add(*state, std::get<Task>(rest[0]));
    ++state->next;
    any = true;
  }
  return any;
}

// These three are for Cholesky, whose windows start at multiples of their width.
Index LargeFronts::panel_end(const State& state) const {
  return std::min(state.panel_begin + product_columns, front_of(state).summed);
}

Index LargeFronts::rows_left_out(const State& state) const {
  if (arithmetic_.method != Method::cholesky) return 0;
  const LibraryUse& library = arithmetic_.library;
  const Index below = front_of(state).size() - panel_end(state);
  const bool wide = panel_end(state) - state.panel_begin >= library.pivots;
  return wide && below >= library.panel_rows && library.load() ? below : 0;
}

// L21 = A21 L11^-H in each panel whose steps have ended. The diagonal holds reciprocals, so it is
// inverted for cuBLAS, and back again.
void LargeFronts::close_panels() {
  TaskBatch<ColumnTask> diagonals;
  std::vector<Product> products;
  for (State* state : active_) {
    const Index begin = state->panel_begin;
    const Index end = panel_end(*state);
    if (begin == end || state->elimination.eliminated() != end) continue;
    if (const Index rows = rows_left_out(*state); rows > 0) {
      const Front& front = front_of(*state);
      diagonals.add({0, state->elimination.front(), begin, end}, 1);
      products.push_back({.lane = main_lane,
                          .rows = rows,
                          .columns = end - begin,
                          .depth = end - begin,
                          .a = 0,
                          .b = entry(front, 0, begin, begin),
                          .stride = front.stride,
                          .c = entry(front, 0, end, begin),
                          .c_stride = front.stride,
                          .by_inverse = true});
    }
    state->panel_begin = end;
  }
  TaskBatch(diagonals).launch(program_, Kernel::invert_diagonal);
  for (const Product& product : products) program_.multiply(product);
  diagonals.launch(program_, Kernel::invert_diagonal);
}

void LargeFronts::prepare_steps() {
  if (arithmetic_.method == Method::cholesky) close_panels();
  TaskBatch<StepTask> restores;
  take_next<RestoreTask>([&](const State& state, const StepTask& task) {
    restores.add(task, divide_up(front_of(state).size() - task.begin, strip_rows));
  });
  restores.launch(program_, Kernel::restore);

  TaskBatch<ColumnTask> updates;
  TaskBatch<SwapTask> swaps;
  for (bool more = true; more;) {
    // Every front settles before any starts new products, which a join would wait for too.
    std::vector<std::pair<State*, ColumnTask>> due;
    more = take_next<ColumnTask>([&](State& state, const ColumnTask& task) {
      settle(state, task.column_end);
      due.emplace_back(&state, task);
    });
    for (const auto& [state, task] : due) add_update(*state, task, updates);
    updates.launch(program_, Kernel::update);

    more |= take_next<SwapTask>([&](const State& state, const SwapTask& task) {
      settle(state, *std::max_element(task.to, task.to + task.count) + 1);
      swaps.add(task, 1 + divide_up(front_of(state).size(), strip_rows));
    });
    swaps.launch(program_, Kernel::swap);
  }
}

LargeFronts::Steps LargeFronts::launch_steps() {
  prepare_steps();
  std::erase_if(active_, [](const State* state) {
    return state->next == state->elimination.actions().size();
  });
  TaskBatch<StepTask> batch;
  steps_.clear();
  take_next<StepTask>([&](const State& state, StepTask task) {
    settle(state, task.begin + task.width);
    task.rows_left_out = rows_left_out(state);
    const Index below = front_of(state).size() - task.rows_left_out - task.begin - task.width;
    const Index left = arithmetic_.method == Method::cholesky ? 0 : task.begin;
    batch.add(task, divide_up(below, strip_rows) + divide_up(left, strip_rows));
    steps_.push_back(task);
  });
  for (State* state : active_) {
    if (state->elimination.eliminated() - state->contributed >= contribution_pivots) {
      contribute(*state);
    }
  }
  return {steps_, batch.launch(program_, Kernel::step)};
}

void LargeFronts::advance() {
  for (std::size_t k = 0; k < active_.size(); ++k) {
    active_[k]->elimination.advance(steps_[k]);
    active_[k]->next = 0;
  }
}

std::vector<Elimination*> LargeFronts::launch_partners() {
  TaskBatch<FinishTask> batch;
  std::vector<Elimination*> stalled;
  for (State& state : states_) {
    Elimination& elimination = state.elimination;
    if (!elimination.wants_partners()) continue;
    const Index columns = front_of(state).summed;
    settle(state, columns);
    batch.add({0, elimination.front(), elimination.eliminated(), elimination.step_scratch()},
              columns - elimination.eliminated());
    state.next = 0;
    active_.push_back(&state);
    stalled.push_back(&elimination);
  }
  batch.launch(program_, Kernel::partners);
  return stalled;
}

void LargeFronts::add_update(State& state, ColumnTask task, TaskBatch<ColumnTask>& batch) {
  const Front& front = front_of(state);
  const LibraryUse& library = arithmetic_.library;
  if (task.pivot_end > state.panel_begin) task.rows_left_out = rows_left_out(state);
  const Index rows = front.size() - task.rows_left_out - task.column_begin;
  if (task.pivot_end - task.pivot_begin < library.pivots || rows < library.rows ||
      !library.load()) {
    return batch.add(task, trapezoid_tiles(rows, task.column_end - task.column_begin));
  }
  // A copy serves the contribution too, while it is there.
  const bool contributes = library.split && state.by_library && task.rows_left_out == 0 &&
                           task.column_end == front.summed && task.pivot_begin == state.contributed;
  if (contributes) await_gathering();
  const Operands operands = operands_of(front, {task.column_begin, task.column_begin + rows},
                                        {task.pivot_begin, task.pivot_end});
  // The next window goes on the main lane, and last, so that the others do not wait for it.
  for (Index k = divide_up(task.column_end - task.column_begin, product_columns) - 1; k >= 0; --k) {
    ColumnTask block = task;
    const Index j = block.column_begin += k * product_columns;
    block.column_end = std::min(j + product_columns, task.column_end);
    if (k > 0) state.settled = j;
    if (k == 0 && contributes) contribute(state, task.pivot_end, operands);
    for (int half = 0; half < arithmetic_.halves(); ++half) {
      multiply(block, operands, half, entry(front, half, j, j), front.stride,
               k == 0 ? main_lane : side_lane(block, half));
    }
  }
}

// Makes the front's columns before `column_end` safe for the main lane.
void LargeFronts::settle(const State& state, Index column_end) {
  if (column_end <= state.settled) return;
  program_.join();
  for (State& each : states_) each.settled = front_of(each).summed;
}

void LargeFronts::await_gathering() {
  if (std::exchange(gathering_, false)) program_.join();
}

void LargeFronts::contribute(State& state) {
  const Index pivots = state.elimination.eliminated();
  const Front& front = front_of(state);
  while (state.by_library && state.contributed < pivots) {
    await_gathering();
    const Index end =
        arithmetic_.library.split ? std::min(pivots, state.contributed + split_pivots) : pivots;
    contribute(state, end,
               operands_of(front, {front.summed, front.size()}, {state.contributed, end}));
  }
}

void LargeFronts::contribute(State& state, Index pivot_end, const Operands& operands) {
  const Front& front = front_of(state);
  const ContributionLayout layout(front.boundary);
  for (Index j = 0; j < front.boundary; j += layout.block_columns()) {
    const Index begin = front.summed + j;
    const Index end = std::min(begin + layout.block_columns(), front.size());
    const ColumnTask task{0, state.elimination.front(), begin, end, state.contributed, pivot_end};
    for (int half = 0; half < arithmetic_.halves(); ++half) {
      const Offset place = half * layout.size() + layout.column(j) + j;
      multiply(task, operands, half, front.contribution + place * arithmetic_.scalar_bytes,
               layout.stride(j), side_lane(task, half));
    }
  }
  state.contributed = pivot_end;
}

LargeFronts::Operands LargeFronts::operands_of(const Front& front, Range rows, Range pivots) {
  if (!arithmetic_.library.split) return {std::nullopt, rows.begin};
  return {program_.split(arithmetic_.split_of(front, rows, pivots), split_room_), rows.begin};
}

void LargeFronts::multiply(const ColumnTask& task, const Operands& operands, int half,
                           Address target, Index target_stride, int lane) {
  const Front& front = table_.fronts[task.front];
  const Product product{.lane = lane,
                        .rows = front.size() - task.rows_left_out - task.column_begin,
                        .columns = task.column_end - task.column_begin,
                        .depth = task.pivot_end - task.pivot_begin,
                        .a = entry(front, half, task.column_begin, task.pivot_begin),
                        .b = entry(front, 1 - half, task.column_begin, task.pivot_begin),
                        .stride = front.stride,
                        .c = target,
                        .c_stride = target_stride};
  if (!operands.copy) return program_.multiply(product);
  const bool aligned = task.column_begin < front.summed
                           ? front.size() >= aligned_rows
                           : front.boundary >= ContributionLayout::wide_rows;
  program_.multiply(operands.copy->product(product, half, task.column_begin - operands.first_row,
                                           aligned && task.rows_left_out == 0));
}

void LargeFronts::finish(Arena& arena, TaskBatch<ColumnTask>& contributions) {
  TaskBatch<FinishTask> roots;
  std::vector<Address> loans;
  for (State& state : states_) {
    Front& front = front_of(state);
    const Index f = state.elimination.front();
    const Index pivots = state.elimination.eliminated();
    if (front.boundary > 0) {
      front.eliminated = pivots;
      contribute(state);
      if (!state.by_library) add_contribution_task(contributions, f, front);
    } else if (pivots < front.summed) {
      settle(state, front.summed);
      loans.push_back(
          arena.borrow(FinishTask::scratch_bytes(front.summed - pivots, arithmetic_.scalar_bytes)));
      roots.add({0, f, pivots, loans.back()}, 1);
    }
  }
  roots.launch(program_, Kernel::finish);
  for (const Address loan : loans) arena.give_back(loan);
}

}  // namespace frond::detail::gpu
