// Plans incomplete factors under the caller's options, chooses their device, and predicts their
// cost.
#pragma once

#include "numeric/incomplete/factors.hpp"
#include "numeric/incomplete/planner.hpp"
#include "solver/planning/placement.hpp"

namespace frond::detail {

// The most entries of threshold factors, in both triangles and the diagonal.
Offset most_threshold_entries(const InputPattern& input, const Settings& settings);

// Like `read_input`, but it leaves a pattern on the device if the factors are to lie there too.
InputPattern read_incomplete_input(const PatternView& view, const Settings& settings,
                                   const Context& context);
// Whether it may do so, which the pattern's sizes and form decide.
bool may_stay_on_device(const PatternView& view, const Settings& settings, const Context& context);

// `row_of_column` gives the pivot row of each column, or is empty for pivots on the diagonal. Under
// a drop tolerance, the plan is that of level 0 until there are values.
IncompleteRequest incomplete_request(const Settings& settings, Kind kind, bool for_gpu,
                                     std::span<const Index> row_of_column);
// A plan for a GPU is made there, if the pattern lies there and there is room.
std::shared_ptr<const LocatedPlan> make_incomplete_plan(const InputPattern& input,
                                                        const Settings& settings,
                                                        const IncompleteRequest& request);

std::shared_ptr<const Planning> incomplete_planning(const InputPattern& input,
                                                    const Settings& settings, Kind kind,
                                                    const IncompleteRequest& request);

// Chooses the device of incomplete factors. It needs no GPU, and creates no CUDA context.
Placement place_incomplete(Offset nnz, const Context& context);
// For factors with these settings.
Placement place_incomplete(Offset nnz, const Context& context, const Settings& settings);

// Chooses between substitution and a Neumann series. `level_count` is the length of the longest
// chain of dependencies among the rows, and matters only on a GPU.
Inversion choose_inversion(const LocatedPlan& plan, Index level_count, Kind kind, Device device,
                           int gpu_index, const Settings& settings);

// The report of incomplete factors, without the peaks of memory and the notes.
ReportData describe_incomplete(const InputPattern& input, const LocatedPlan& plan, Kind kind,
                               bool complex, Device device, int gpu_index,
                               const Settings& settings);

ReportData predict_incomplete(const AnalysisData& analysis, std::size_t scalar_bytes, bool complex);

}  // namespace frond::detail
