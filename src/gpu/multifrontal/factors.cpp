// A first factorization walks the tree and leaves a program. Later ones replay it as a graph, with
// every pivot still tested, and walk again only if one fails where it passed before.
#include "gpu/multifrontal/factors.hpp"

#include <bit>
#include <optional>

#include "core/stopwatch.hpp"
#include "gpu/multifrontal/host_share.hpp"
#include "gpu/multifrontal/pivot_list.hpp"
#include "gpu/multifrontal/resident_tree.hpp"
#include "gpu/multifrontal/runner.hpp"
#include "gpu/multifrontal/schedule/prediction.hpp"
#include "gpu/multifrontal/schedule/walk.hpp"
#include "gpu/multifrontal/substitution.hpp"
#include "gpu/multifrontal/timing.hpp"

namespace frond::detail::gpu {
namespace {

using Outcome = FactorSummary::Outcome;

// A longer program is replayed launch by launch, since its graph would take too much memory.
constexpr std::size_t max_graph_commands = 1 << 17;
// A program that had pivots fail is replayed in stages, and given up soon after others do.
constexpr int doubtful_stages = 16;
// Delays that made the factors this much larger are questioned again after so many replays.
constexpr double costly_growth = 1.25;
constexpr int costly_replays = 8;

template <class T>
class DeviceMachine final : public Machine {
 public:
  DeviceMachine(const Runner<T>& runner, const ResidentTree& resident, const FrontTable& table,
                Program& program, Progress& progress)
      : runner_(runner),
        resident_(resident),
        table_(table),
        program_(program),
        progress_(progress),
        stream_(runner.lanes.stream(main_lane)) {}

  void run(Range changed) override {
    upload(resident_.fronts() + changed.begin, table_.fronts.data() + changed.begin, changed.size(),
           stream_);
    const Program::News news = program_.take_news();
    for (const auto [to, bytes] : news.uploads) {
      upload(at<std::byte>(to), bytes.data(), bytes.size(), stream_);
    }
    runner_.run(news.commands, progress_);
  }

  void read_steps(Address from, std::span<StepTask> tasks) override {
    download(tasks.data(), at<StepTask>(from), tasks.size(), stream_);
  }

  bool read_eliminated(Range fronts, std::span<Index> eliminated) override {
    download(eliminated.data(), runner_.job.eliminated + fronts.begin, fronts.size(), stream_);
    return resident_.read_tally(stream_).not_finite == 0;
  }

 private:
  const Runner<T>& runner_;
  const ResidentTree& resident_;
  const FrontTable& table_;
  Program& program_;
  Progress& progress_;
  Stream stream_;
};

template <class T>
class DeviceFactors final : public Factors<T> {
 public:
  DeviceFactors(const std::shared_ptr<Executor>& device, const std::shared_ptr<Executor>& host,
                const std::shared_ptr<const Plan>& plan, Method method, Index front_threshold)
      : device_(device),
        plan_(plan),
        arithmetic_{method, sizeof(T)},
        table_(plan->tree),
        split_(table_, front_threshold),
        batches_(make_batches(table_)),
        planned_bytes_(planned_arena_bytes(table_, split_, batches_, arithmetic_)),
        resident_(device, *plan, method),
        workspace_(device, library_workspace_bytes(table_) * lane_count),
        arena_([this](Offset bytes) { return obtain(bytes); }, planned_bytes_ / 8),
        program_([this](Offset bytes) { return obtain(bytes); },
                 task_chunk_bytes(table_.size(), planned_bytes_)),
        host_share_(host, plan, method, table_, split_),
        substitution_(device, resident_, plan->tree) {
    arena_.add_chunk(planned_bytes_ + arena_slack(method, planned_bytes_));
  }

  FactorSummary factor(const ScaledValues<T>& a, const Pivoting& pivoting,
                       Progress& progress) override {
    const DeviceScope scope(device_->context().gpu_index());
    const LaneLease lanes(device_->context().gpu_index());
    lanes->wait(lanes->stream(main_lane), device_->context().stream());
    if (pivoting != pivoting_) replays_left_ = 0;
    pivoting_ = pivoting;
    if (progress.front_times()) time_fronts(a, *lanes, *progress.front_times());

    if (replays_left_ > 0) {
      --replays_left_;
      const Tally tally = replay(a, *lanes, progress);
      if (!can_fail() || tally.deviated + tally.not_finite == 0) return summarize(tally);
    }
    return walk(a, *lanes, progress);
  }

  [[nodiscard]] std::size_t scratch_bytes(Offset rhs_count) const override {
    return substitution_.scratch_bytes(rhs_count);
  }

  void apply(Operation operation, DenseView<const T> b, DenseView<T> x, std::byte* scratch,
             Stream stream) const override {
    const DeviceScope scope(device_->context().gpu_index());
    substitution_.apply(operation, b, x, scratch, stream);
  }

  [[nodiscard]] ScaledDeterminant determinant() const override {
    const DeviceScope scope(device_->context().gpu_index());
    return determinant_of(pivots(), *plan_);
  }

 private:
  // Whether a pivot can be refused and the elimination go on without it.
  [[nodiscard]] bool can_fail() const {
    return arithmetic_.method != Method::cholesky && pivoting_.perturbation == 0;
  }

  Address obtain(Offset bytes) {
    const Address base = address_of(chunks_.emplace_back(device_, bytes).data());
    device_->synchronize();  // other streams will use it
    return base;
  }

  [[nodiscard]] Runner<T> runner(Lanes& lanes, bool exploring) const {
    return {resident_.job(pivoting_, exploring), lanes, {workspace_.data(), workspace_.size()}};
  }

  [[nodiscard]] Array<PivotRecord> pivots() const {
    return list_pivots<T>(device_, resident_.tree());
  }

  Tally conclude(const Runner<T>& runner) const {
    const Stream stream = runner.lanes.stream(main_lane);
    PivotKernels<T>::count(runner.job, runner.job.tally, stream);
    substitution_.invert_blocks(stream);
    return resident_.read_tally(stream);
  }

  Tally replay(const ScaledValues<T>& a, Lanes& lanes, Progress& progress) {
    const Runner<T> replayer = runner(lanes, false);
    resident_.start({a.values, a.row_scale, a.column_scale}, lanes.stream(main_lane));
    if (progress.watched() || program_.commands().size() > max_graph_commands) {
      replayer.run(program_.commands(), progress);
    } else {
      const Tally so_far = launch_graphs(replayer);
      if (so_far.deviated != 0) return so_far;
    }
    return conclude(replayer);
  }

  // The outcome of each stage is read on a side lane, while the next one runs.
  Tally launch_graphs(const Runner<T>& replayer) {
    const auto stages =
        split_into_stages(program_.commands(), fingerprint_ == 0 ? 1 : doubtful_stages);
    const Stream main = replayer.lanes.stream(main_lane);
    const Stream side = replayer.lanes.stream(side_lanes);
    Tally tally;
    for (std::size_t k = 0; k < stages.size() && tally.deviated == 0; ++k) {
      if (k == graphs_.size()) graphs_.push_back(replayer.capture(stages[k]));
      if (k > 0) replayer.lanes.wait(side, main);
      check(cudaGraphLaunch(graphs_[k].get(), main));
      if (k > 0) tally = resident_.read_tally(side);
    }
    return tally;
  }

  // Factors with a program made to be timed, and leaves no factors.
  void time_fronts(const ScaledValues<T>& a, Lanes& lanes, FrontTimes& times) {
    replays_left_ = 0;
    const Stream stream = lanes.stream(main_lane);
    FrontLayout layout(table_, split_, arithmetic_, arena_);
    const Stopwatch watch;
    if (host_share_.factor(a, pivoting_, layout, stream).outcome != Outcome::complete) return;
    if (!split_.fronts.empty()) times.host_subtree_seconds = watch.seconds();

    const Runner<T> explorer = runner(lanes, can_fail());
    resident_.start({a.values, a.row_scale, a.column_scale}, stream);
    Progress unwatched;
    DeviceMachine<T> machine(explorer, resident_, table_, program_, unwatched);
    std::vector<Section> sections;
    if (!Walk(layout, program_, machine, can_fail(), &sections).factor(batches_)) return;
    time_sections(runner(lanes, false), program_, table_, sections, times);
  }

  FactorSummary walk(const ScaledValues<T>& a, Lanes& lanes, Progress& progress) {
    replays_left_ = 0;
    graphs_.clear();
    FrontLayout layout(table_, split_, arithmetic_, arena_);
    FactorSummary on_host = host_share_.factor(a, pivoting_, layout, lanes.stream(main_lane));
    if (on_host.outcome != Outcome::complete) return on_host;

    const Runner<T> explorer = runner(lanes, can_fail());
    resident_.start({a.values, a.row_scale, a.column_scale}, lanes.stream(main_lane));
    DeviceMachine<T> machine(explorer, resident_, table_, program_, progress);
    Walk walk(layout, program_, machine, can_fail());
    if (!walk.factor(batches_)) return {.outcome = Outcome::not_finite, .null_pivots = {}};
    const bool layout_changed = adopt_shapes();
    Tally tally = conclude(explorer);
    tally.perturbed += on_host.perturbed_count;

    // Values whose failing pivots keep changing would only waste a replay.
    const bool steady = fingerprint_.value_or(walk.fingerprint()) == walk.fingerprint();
    fingerprint_ = walk.fingerprint();
    if (steady && split_.fronts.empty()) {
      replays_left_ = growth_ > costly_growth ? costly_replays : INT64_MAX;
    }
    FactorSummary summary = summarize(tally);
    summary.layout_changed = layout_changed;
    return summary;
  }

  // Plans solves for the fronts as they now are. Returns whether they differ from the last time.
  bool adopt_shapes() {
    std::vector<Index> eliminated(table_.size());
    double planned = 1;
    double grown = 1;
    delayed_ = 0;
    for (Index f = 0; f < table_.size(); ++f) {
      const Front& front = table_.fronts[f];
      eliminated[f] = front.eliminated;
      delayed_ += front.delayed();
      planned += static_cast<double>(front.own) * (front.own + front.boundary);
      grown += static_cast<double>(front.summed) * front.size();
    }
    growth_ = grown / planned;
    if (eliminated == eliminated_) return false;
    eliminated_.clear();
    substitution_.schedule(table_);
    device_->synchronize();  // solves may come on other streams
    eliminated_ = std::move(eliminated);
    return true;
  }

  [[nodiscard]] FactorSummary summarize(const Tally& tally) const {
    FactorSummary summary;
    if (tally.refusal != Tally().refusal) {
      summary.outcome = Outcome::not_positive;
      summary.failed_column = plan_->column_order[tally.refusal >> 32];
      summary.failed_pivot = std::bit_cast<float>(static_cast<std::uint32_t>(tally.refusal));
    } else if (tally.not_finite != 0) {
      summary.outcome = Outcome::not_finite;
    } else {
      summary.negative_count = arithmetic_.method == Method::ldlh ? tally.negative : 0;
      summary.two_by_two_count = tally.two_by_two;
      summary.perturbed_count = tally.perturbed;
      summary.smallest_pivot = 1 / tally.largest_inverse;
      summary.largest_pivot = tally.largest_pivot;
      summary.delayed_count = delayed_;
      if (tally.null > 0) summary.null_pivots = null_pivots_of(pivots(), *plan_);
    }
    return summary;
  }

  std::shared_ptr<Executor> device_;
  std::shared_ptr<const Plan> plan_;
  Arithmetic arithmetic_;
  FrontTable table_;
  HostSplit split_;
  std::vector<Range> batches_;
  Offset planned_bytes_;
  ResidentTree resident_;
  Buffer<std::byte> workspace_;
  std::vector<Buffer<std::byte>> chunks_;  // of the arena and of the program
  Arena arena_;
  Program program_;
  HostShare<T> host_share_;
  Substitution<T> substitution_;

  // What the last walk left.
  Pivoting pivoting_;
  std::optional<std::uint64_t> fingerprint_;
  Offset replays_left_ = 0;
  std::vector<Graph> graphs_;
  std::vector<Index> eliminated_;
  Offset delayed_ = 0;
  double growth_ = 1;
};

}  // namespace

template <class T>
std::unique_ptr<Factors<T>> make_device_factors(const std::shared_ptr<Executor>& device,
                                                const std::shared_ptr<Executor>& host,
                                                const std::shared_ptr<const Plan>& plan,
                                                Method method, Index front_threshold) {
  const DeviceScope scope(device->context().gpu_index());
  return std::make_unique<DeviceFactors<T>>(device, host, plan, method, front_threshold);
}

#define FROND_INSTANTIATE(T)                                              \
  template std::unique_ptr<Factors<T>> make_device_factors(               \
      const std::shared_ptr<Executor>&, const std::shared_ptr<Executor>&, \
      const std::shared_ptr<const Plan>&, Method, Index);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
