// Where a factorization runs, and how much memory it will take there.
#pragma once

#include <optional>
#include <string>

#include "core/outcome.hpp"
#include "solver/planning/cost_model.hpp"
#include "solver/planning/planning.hpp"

namespace frond::detail {

struct Placement {
  Device device = Device::cpu;  // not `automatic`
  std::string note;             // why the fastest was passed over, if it was
  std::size_t room = 0;         // the device memory that can be had; zero if that is not known
};

// Whether the analysis plans for a GPU.
bool is_for_gpu(const AnalysisData& analysis);
bool is_for_gpu(const Settings& settings, const Context& context, Offset nnz);

// For a factorization that runs on the host: whether the plan was made for a GPU, and should be
// made again. That is so after a move, and where the host was chosen for more work than an
// analysis.
bool needs_host_plan(const AnalysisData& analysis, const Context& context, const Workload& work);

// `device` if the context's GPU can be used, and otherwise the host.
Placement if_usable(Device device, const Context& context);

// Needs no GPU, and creates no CUDA context.
Placement predict_placement(const AnalysisData& analysis, const Context& context,
                            const Workload& work);

// Also asks the GPU for its free memory. Throws `device_fault` if the context demands a GPU and
// there is none.
Placement choose_placement(const AnalysisData& analysis, const Context& context,
                           const Workload& work);

// The context, with `automatic` replaced by the device that has this memory.
Context beside(Memory memory, const Context& context);

Placement after_gpu_failure(const Error& error);

// What ResidentMatrix, Scales and a solve take.
std::size_t matrix_bytes(const InputPattern& input, std::size_t scalar_bytes, bool complex,
                         Memory memory);

// The part of a report that follows from the plan alone.
ReportData describe(const InputPattern& input, const Workload& work);

// Whether a GPU's `room` is so ample that the peak need not be predicted, which takes as long as
// planning the device's work.
bool plainly_fits(const AnalysisData& analysis, const Workload& work, std::size_t room);

// The peak in `memory` of a factorization that delays no pivot, and a solve for one column.
std::size_t predict_peak(const AnalysisData& analysis, const Workload& work, Device device,
                         Memory memory);

struct Peaks {
  std::size_t host;
  std::size_t device;
  FrontWork on_host;  // the fronts that are too large for the device
};

// The same within a GPU's room, with as much spilled to the host as must be. It is empty where that
// cannot be done, and for several blocks, which would compete for the room.
std::optional<Peaks> predict_spill(const AnalysisData& analysis, const Workload& work,
                                   const Placement& placement);

std::string spill_note(Offset bytes);
std::string oversize_note(Offset fronts);

}  // namespace frond::detail
