// Writes the commands that gather and eliminate the large fronts of one batch, all in step, so
// that each launch serves every front.
//
// The largest products go to cuBLAS on the side lanes, a block column at a time, and the main lane
// looks ahead: it goes on with the next window of columns while they run.
//
// Where no pivot can fail, cuBLAS may also take most of a window's panel. The steps then factor its
// diagonal block alone, and one TRSM solves for all the rows below.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gpu/multifrontal/schedule/elimination.hpp"
#include "gpu/multifrontal/schedule/front_layout.hpp"
#include "gpu/multifrontal/schedule/program.hpp"

namespace frond::detail::gpu {

// The task that makes a front's whole contribution.
void add_contribution_task(TaskBatch<ColumnTask>& batch, Index f, const Front& front);

// What cuBLAS needs for each lane: nothing, if no front is large enough for it.
Offset library_workspace_bytes(const FrontTable& table, const LibraryUse& library);

class LargeFronts {
 public:
  // Starts with their extend-add.
  LargeFronts(FrontTable& table, const PlacedBatch& batch, Arithmetic arithmetic, Program& program);

  // Goes as far as the next launch of steps. Returns their tasks, with the outcome that no pivot
  // fails, and where they lie on the device; there are none once all eliminations have ended.
  struct Steps {
    std::span<StepTask> tasks;
    Address address;
  };
  Steps launch_steps();
  // Goes on from the outcomes in those tasks.
  void advance();

  // Once all have ended: starts the search for partners in the roots that want them, and returns
  // those. Each goes on when its elimination has been given them from its scratch.
  std::vector<Elimination*> launch_partners();

  // Finishes the roots, sets what each front eliminated, and starts the contributions: either on
  // the side lanes, or as tasks in `contributions`.
  void finish(Arena& arena, TaskBatch<ColumnTask>& contributions);

 private:
  struct State {
    Elimination elimination;
    bool by_library;        // its contribution is gathered first, and updated by cuBLAS
    Index contributed = 0;  // the pivots that such a contribution has met
    Index settled;          // columns from here on may have products running on them
    Index panel_begin = 0;  // the pivots before it are complete in all rows
    std::size_t next = 0;   // among the elimination's actions
  };

  // Where products read a front's rows from `first_row` on: in a split copy, or else in its panels.
  struct Operands {
    std::optional<Split> copy;
    Index first_row;
  };

  void gather_children();
  template <class Task, class Add>
  bool take_next(const Add& add);
  void prepare_steps();
  [[nodiscard]] Index panel_end(const State& state) const;
  [[nodiscard]] Index rows_left_out(const State& state) const;
  void close_panels();
  void add_update(State& state, ColumnTask task, TaskBatch<ColumnTask>& batch);
  void settle(const State& state, Index column_end);
  void await_gathering();
  void contribute(State& state);
  void contribute(State& state, Index pivot_end, const Operands& operands);
  Operands operands_of(const Front& front, Range rows, Range pivots);
  void multiply(const ColumnTask& task, const Operands& operands, int half, Address target,
                Index target_stride, int lane);
  [[nodiscard]] Front& front_of(const State& state) const;
  [[nodiscard]] Address entry(const Front& front, int half, Index i, Index j) const;

  FrontTable& table_;
  Arithmetic arithmetic_;
  Program& program_;
  SplitRoom split_room_;
  std::vector<State> states_;
  std::vector<State*> active_;
  std::vector<StepTask> steps_;
  bool gathering_ = false;  // contributions may still be gathered on a side lane
};

}  // namespace frond::detail::gpu
