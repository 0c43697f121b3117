#include "gpu/multifrontal/replayer.hpp"

#include <frond/error.hpp>

#include <optional>

#include "gpu/multifrontal/live_device.hpp"
#include "gpu/multifrontal/schedule/prediction.hpp"

namespace frond::detail::gpu {
namespace {

// A longer program is replayed launch by launch, since its graphs would take too much memory.
constexpr std::size_t max_graph_commands = 1 << 17;
// A mended front is uploaded alone, and is held twice. So a recording is the better once there is
// more to mend than one front for each batch, and one for each so many.
constexpr std::size_t fronts_per_mend = 200;
constexpr Offset workshop_chunk_bytes = 1 << 20;
constexpr Offset workshop_task_bytes = 16 << 10;

}  // namespace

// The memory and the commands of the fronts that one replay mends.
template <class T>
struct Replayer<T>::Workshop {
  // It leaves `spare` bytes to the solves.
  Workshop(const std::shared_ptr<Executor>& device, Offset spare)
      : obtain([this, device, spare](Offset bytes) {
          if (room_on(*device, bytes + spare) < bytes + spare)
            throw Error(ErrorCode::out_of_memory, "there is no room to mend a front");
          const Address base = address_of(chunks.emplace_back(device, bytes).data());
          device->synchronize();  // other streams will use it
          return base;
        }) {}

  std::vector<Buffer<std::byte>> chunks;
  std::function<Address(Offset)> obtain;
  Arena arena{obtain, workshop_chunk_bytes};
  Program program{obtain, workshop_task_bytes};
  std::optional<FrontLayout> layout;
};

template <class T>
Replayer<T>::Replayer(std::shared_ptr<Executor> device, const ResidentTree& resident,
                      FrontTable& table, const ImportedFronts& imported, Arithmetic arithmetic,
                      ProgramMemory& memory, std::size_t early_commands, bool doubtful)
    : device_(std::move(device)),
      resident_(resident),
      table_(table),
      imported_(imported),
      arithmetic_(arithmetic),
      // A copy to the host outlasts the batch that starts it, which no graph allows.
      in_graphs_(!memory.spills() && memory.program().commands().size() <= max_graph_commands) {
  const std::span<const Command> commands = memory.program().commands();
  std::size_t done = 0;
  const auto add_part = [&](std::size_t end, Range fronts) {
    if (end <= done) return;
    parts_.push_back({commands.subspan(done, end - done), fronts});
    if (end <= early_commands) ++early_parts_;
    done = end;
  };
  for (const Stage& stage :
       doubtful && !memory.spills() ? memory.program().stages() : std::span<const Stage>()) {
    if (stage.end > early_commands) add_part(early_commands, {});
    add_part(stage.end, stage.fronts);
  }
  add_part(early_commands, {});
  add_part(commands.size(), {});
}

template <class T>
Replayer<T>::~Replayer() = default;

template <class T>
bool Replayer<T>::restore(const Lanes& lanes) {
  for (const auto& [f, front] : recorded_) {
    table_.fronts[f] = front;
    upload(resident_.fronts() + f, &front, 1, lanes.stream(main_lane));
  }
  recorded_.clear();
  due_.clear();
  if (workshop_) workshop_->layout.reset();
  return std::exchange(reshaped_, false);
}

template <class T>
bool Replayer<T>::run(std::span<Part> parts, const Runner<T>& runner, const Runner<T>* explorer,
                      Progress& progress) {
  const bool in_graphs = in_graphs_ && !progress.watched();
  for (Part& part : parts) {
    if (in_graphs && part.graph) {
      check(cudaGraphLaunch(part.graph.get(), runner.lanes.stream(main_lane)));
    } else {
      runner.run(part.commands, progress);
    }
    // The graph is built while the device works on the first replay.
    if (in_graphs && !std::exchange(part.captured, true))
      part.graph = runner.capture(part.commands);
    if (explorer != nullptr && part.fronts.size() > 0 && !mend(part.fronts, *explorer))
      return false;
  }
  return true;
}

template <class T>
bool Replayer<T>::mend(Range batch, const Runner<T>& explorer) {
  const Stream stream = explorer.lanes.stream(main_lane);
  const Tally tally = resident_.read_tally(stream);
  if (tally.deviated != 0) {
    Array<Index> eliminated(batch.size());
    download(eliminated.data(), explorer.job.eliminated + batch.begin, batch.size(), stream);
    for (Index f = batch.begin; f < batch.end; ++f) {
      if (eliminated[f - batch.begin] != table_.fronts[f].eliminated && !imported_.has(f))
        due_.insert(f);
    }
  }
  const std::vector<Index> failed(due_.lower_bound(batch.begin), due_.lower_bound(batch.end));
  if (failed.empty()) return tally.deviated + tally.not_finite == 0;
  if (due_.size() > parts_.size() + table_.size() / fronts_per_mend) return false;

  // An overflow makes its front fail, so it shows again unless the stale pivots were its cause.
  resident_.forgive(stream);
  try {
    if (!record_again(failed, explorer)) return false;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    return false;
  }
  if (resident_.read_tally(stream).not_finite != 0) return false;
  resident_.forgive(stream);
  return true;
}

template <class T>
bool Replayer<T>::record_again(std::span<const Index> fronts, const Runner<T>& explorer) {
  const Offset vector_bytes = resident_.tree().n * Offset{sizeof(T)};
  if (!workshop_) workshop_ = std::make_unique<Workshop>(device_, vectors_left_free * vector_bytes);
  Workshop& shop = *workshop_;
  FrontLayout& layout =
      shop.layout ? *shop.layout
                  : shop.layout.emplace(table_, imported_, arithmetic_, Spiller(shop.arena));
  for (const Index f : fronts) recorded_.emplace_back(f, table_.fronts[f]);
  Progress unwatched;
  LiveDevice<T> device(explorer, resident_, table_, shop.program, unwatched);
  const Batches no_batches(table_, imported_, {});
  if (!Recorder(layout, no_batches, shop.program, device, true).record_alone(fronts)) return false;
  for (const auto& [f, before] : std::span(recorded_).last(fronts.size())) {
    if (table_.fronts[f].delayed() == before.delayed()) continue;
    reshaped_ = true;
    if (before.parent != none) due_.insert(before.parent);
  }
  return true;
}

#define FROND_INSTANTIATE(T) template class Replayer<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
