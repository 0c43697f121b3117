// Replays a recorded program as CUDA graphs, with every pivot tested again, and mends it.
//
// Where pivots are likely to fail, each batch is a graph of its own, and the host looks at its
// outcome while the children's contributions are still there. The fronts whose pivots have failed
// are then recorded again, in memory of their own. So is the parent of one that now delays
// another number of pivots. All other fronts keep their commands, and the next replay starts from
// the recording again.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "gpu/multifrontal/program_memory.hpp"
#include "gpu/multifrontal/resident_tree.hpp"
#include "gpu/multifrontal/runner.hpp"

namespace frond::detail::gpu {

template <class T>
class Replayer {
 public:
  // Of the program in `memory`, which has just been recorded. All must outlive it.
  Replayer(std::shared_ptr<Executor> device, const ResidentTree& resident, FrontTable& table,
           const ImportedFronts& imported, Arithmetic arithmetic, ProgramMemory& memory,
           std::size_t early_commands, bool doubtful);
  Replayer(const Replayer&) = delete;
  Replayer& operator=(const Replayer&) = delete;
  ~Replayer();

  // Starts a replay, with the fronts as they were recorded. Returns what `reshaped` was.
  bool restore(const Lanes& lanes);
  // Each returns false if it saw failures that it could not mend. `explorer` may be null, and
  // nothing is then waited for.
  bool run_early(const Runner<T>& runner, const Runner<T>* explorer, Progress& progress) {
    return run(std::span(parts_).first(early_parts_), runner, explorer, progress);
  }
  bool run_late(const Runner<T>& runner, const Runner<T>* explorer, Progress& progress) {
    return run(std::span(parts_).subspan(early_parts_), runner, explorer, progress);
  }

  [[nodiscard]] bool mended() const { return !recorded_.empty(); }
  // Whether a front has eliminated another number of pivots than in the recording.
  [[nodiscard]] bool reshaped() const { return reshaped_; }

 private:
  struct Part {
    std::span<const Command> commands;
    Range fronts;  // that can be mended after it
    bool captured = false;
    Graph graph = {};
  };
  struct Workshop;

  bool run(std::span<Part> parts, const Runner<T>& runner, const Runner<T>* explorer,
           Progress& progress);
  bool mend(Range batch, const Runner<T>& explorer);
  bool record_again(std::span<const Index> fronts, const Runner<T>& explorer);

  std::shared_ptr<Executor> device_;
  const ResidentTree& resident_;
  FrontTable& table_;
  const ImportedFronts& imported_;
  Arithmetic arithmetic_;
  bool in_graphs_;
  std::vector<Part> parts_;
  std::size_t early_parts_ = 0;

  std::unique_ptr<Workshop> workshop_;
  std::vector<std::pair<Index, Front>> recorded_;  // the mended fronts, as they were before
  std::set<Index> due_;                            // fronts that are known to need mending
  bool reshaped_ = false;
};

}  // namespace frond::detail::gpu
