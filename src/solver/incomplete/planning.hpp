// The plan of incomplete factors under the caller's options, where they go, and what they will
// take.
#pragma once

#include "numeric/incomplete/factors.hpp"
#include "solver/planning/placement.hpp"

namespace frond::detail {

// `row_of_column` is a matching, or empty.
IncompletePlan make_incomplete_plan(const InputPattern& input, const Settings& settings, Kind kind,
                                    bool for_gpu, std::span<const Index> row_of_column);

std::shared_ptr<const Planning> incomplete_planning(Kind kind, IncompletePlan plan);

// Under `automatic`: whether an iteration on so many entries is faster on a GPU, and there is one.
bool iterates_on_gpu(Index nnz);

// Needs no GPU, and creates no CUDA context.
Placement place_incomplete(const InputPattern& input, const Context& context);

// `level_count` is read for a GPU alone.
Inversion choose_inversion(const IncompletePlan& plan, Index level_count, Kind kind, Device device,
                           const Settings& settings);

// All but the peaks and the notes.
ReportData describe_incomplete(const InputPattern& input, const IncompletePlan& plan, Kind kind,
                               bool complex, Device device, const Settings& settings);

ReportData predict_incomplete(const AnalysisData& analysis, std::size_t scalar_bytes, bool complex);

}  // namespace frond::detail
