#include "gpu/schedule/large_fronts.hpp"

#include <algorithm>
#include <cstdlib>

namespace frond::detail::gpu {
namespace {

Index knob(const char* name, Index value) {
  const char* text = std::getenv(name);
  return text ? std::atoi(text) : value;
}

// A call of cuBLAS pays from this many rows and pivots; below, one launch over all fronts wins.
#define library_rows knob("FROND_K_ROWS", 1536)
#define library_pivots knob("FROND_K_PIVOTS", 256)
// A contribution is brought up to date after this many pivots.
#define contribution_pivots knob("FROND_K_DEPTH", 1024)
constexpr Index look_ahead = Elimination::window_widths.back();
#define product_columns knob("FROND_K_COLS", 256)
#define near_rows knob("FROND_K_NEAR", 1 << 30)

}  // namespace

void add_contribution_task(TaskBatch<ColumnTask>& batch, Index f, const Front& front) {
  if (front.boundary == 0) return;
  batch.add({0, f, front.summed, front.size(), 0, front.eliminated},
            trapezoid_tiles(front.boundary, front.boundary));
}

Offset library_workspace_bytes(const FrontTable& table) {
  const auto is_tall = [](const Front& front) { return front.size() >= library_rows; };
  return std::any_of(table.fronts.begin(), table.fronts.end(), is_tall) ? 1 << 20 : 0;
}

LargeFronts::LargeFronts(FrontTable& table, std::span<const LargeFront> fronts,
                         Arithmetic arithmetic, Program& program)
    : table_(table), arithmetic_(arithmetic), program_(program) {
  states_.reserve(fronts.size());
  for (const auto [f, step_scratch] : fronts) {
    const Front& front = table.fronts[f];
    states_.push_back(
        {.elimination = {f, front.summed, front.boundary == 0, step_scratch},
         .by_library = front.boundary >= library_rows && front.summed >= library_pivots,
         .settled = front.summed});
    active_.push_back(&states_.back());
  }
  assemble();
}

Front& LargeFronts::front_of(const State& state) const {
  return table_.fronts[state.elimination.front()];
}

Address LargeFronts::entry(const Front& front, int half, Index i, Index j) const {
  return (half == 0 ? front.lower : front.upper) +
         (i + Offset{j} * front.stride) * arithmetic_.scalar_bytes;
}

void LargeFronts::assemble() {
  TaskBatch<ColumnTask> contributions, panels, entries;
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

void LargeFronts::prepare_steps() {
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
      settle(state, task.to[task.count - 1] + 1);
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
  take_next<StepTask>([&](const State& state, const StepTask& task) {
    settle(state, task.begin + task.width);
    const Index left = arithmetic_.method == Method::cholesky ? 0 : task.begin;
    batch.add(task, divide_up(front_of(state).size() - task.begin - task.width, strip_rows) +
                        divide_up(left, strip_rows));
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

void LargeFronts::add_update(State& state, ColumnTask task, TaskBatch<ColumnTask>& batch) {
  const Front& front = front_of(state);
  const Index end = task.column_end;
  if (task.pivot_end - task.pivot_begin >= library_pivots &&
      front.size() - task.column_begin >= library_rows && task.column_begin + look_ahead < end) {
    state.settled = task.column_end = task.column_begin + look_ahead;
    for (Index j = task.column_end; j < end; j += product_columns) {
      ColumnTask block = task;
      block.column_begin = j;
      block.column_end = std::min(j + product_columns, end);
      for (int half = 0; half < arithmetic_.halves(); ++half) {
        multiply(block, half, entry(front, half, j, j), front.stride);
      }
    }
  }
  if (task.pivot_end - task.pivot_begin >= library_pivots &&
      front.size() - task.column_begin >= near_rows) {
    for (int half = 0; half < arithmetic_.halves(); ++half) {
      multiply(task, half, entry(front, half, task.column_begin, task.column_begin), front.stride,
               true);
    }
    return;
  }
  batch.add(task,
            trapezoid_tiles(front.size() - task.column_begin, task.column_end - task.column_begin));
}

// Makes the front's columns before `column_end` safe for the main lane.
void LargeFronts::settle(const State& state, Index column_end) {
  if (column_end <= state.settled) return;
  program_.join();
  for (State& each : states_) each.settled = front_of(each).summed;
}

void LargeFronts::contribute(State& state) {
  const Index pivots = state.elimination.eliminated();
  if (!state.by_library || state.contributed == pivots) return;
  if (std::exchange(gathering_, false)) program_.join();
  const Front& front = front_of(state);
  const ContributionLayout layout(front.boundary);
  for (Index j = 0; j < front.boundary; j += layout.block_columns()) {
    const Index begin = front.summed + j;
    const Index end = std::min(begin + layout.block_columns(), front.size());
    for (int half = 0; half < arithmetic_.halves(); ++half) {
      const Offset place = half * layout.size() + layout.column(j) + j;
      multiply({0, state.elimination.front(), begin, end, state.contributed, pivots}, half,
               front.contribution + place * arithmetic_.scalar_bytes, layout.stride(j));
    }
  }
  state.contributed = pivots;
}

// A block column keeps its lane, so the products of a contribution stay in order.
void LargeFronts::multiply(const ColumnTask& task, int half, Address target, Index target_stride,
                           bool urgent) {
  const Front& front = table_.fronts[task.front];
  const Index block = task.column_begin / product_columns;
  program_.multiply({.lane = urgent ? main_lane : 1 + (task.front + block + 2 * half) % side_lanes,
                     .rows = front.size() - task.column_begin,
                     .columns = task.column_end - task.column_begin,
                     .depth = task.pivot_end - task.pivot_begin,
                     .a = entry(front, half, task.column_begin, task.pivot_begin),
                     .b = entry(front, 1 - half, task.column_begin, task.pivot_begin),
                     .stride = front.stride,
                     .c = target,
                     .c_stride = target_stride});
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
