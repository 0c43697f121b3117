// A tree of moderate fronts is factored by a climb (schedule/climb_plan.hpp). For any other, the
// first factorization records a program as it goes. Later ones replay that (replayer.hpp).
//
// A program has an early and a late part. The early part needs no imported front, so the host
// factors its share while that runs. A program that the device has no room for spills
// (schedule/spiller.hpp).
#include "gpu/multifrontal/factors.hpp"

#include <array>
#include <bit>
#include <mutex>
#include <optional>

#include "core/alone.hpp"
#include "core/message.hpp"
#include "core/stopwatch.hpp"
#include "core/tasks.hpp"
#include "gpu/cards/machine.hpp"
#include "gpu/multifrontal/climber.hpp"
#include "gpu/multifrontal/importer.hpp"
#include "gpu/multifrontal/live_device.hpp"
#include "gpu/multifrontal/opened_fronts.hpp"
#include "gpu/multifrontal/outbox.hpp"
#include "gpu/multifrontal/part_sweeps.hpp"
#include "gpu/multifrontal/pivot_list.hpp"
#include "gpu/multifrontal/program_memory.hpp"
#include "gpu/multifrontal/replayer.hpp"
#include "gpu/multifrontal/resident_tree.hpp"
#include "gpu/multifrontal/schedule/grown_fronts.hpp"
#include "gpu/multifrontal/schedule/prediction.hpp"
#include "gpu/multifrontal/schedule/replay_policy.hpp"
#include "gpu/multifrontal/substitution.hpp"
#include "gpu/multifrontal/timing.hpp"
#include "gpu/runtime/backlog.hpp"
#include "numeric/open/in_place.hpp"

namespace frond::detail::gpu {
namespace {

using Outcome = FactorSummary::Outcome;

// One thread plans so many fronts in about a millisecond, which is what waking others can take.
constexpr Index least_fronts_for_a_team = 8 * front_grain;

template <class T>
class DeviceFactors final : public SubtreeFactors<T>,
                            public OpensInPlace<T>,
                            public PacksInPlace<T> {
 public:
  DeviceFactors(const std::shared_ptr<Executor>& device, const std::shared_ptr<Executor>& host,
                const std::shared_ptr<const Plan>& plan, Method method, const TreePart& part,
                const Array<Index>& host_roots, std::shared_ptr<Proviso> proviso)
      : device_(device),
        host_(host),
        plan_(plan),
        part_(part),
        whole_(is_whole(plan->tree, part)),
        arithmetic_{method, sizeof(T),
                    library_use(device->context().gpu_index(), sizeof(Real<T>) == 8)},
        table_(plan->tree, part),
        imported_(table_, host_roots.empty() ? part.cuts : host_roots),
        planned_time_(planned_time(plan->tree)),
        resident_(device, *plan, method, table_.size()),
        workspace_(device, library_workspace_bytes(table_, arithmetic_.library) * lane_count),
        importer_(device, host, plan, method, host_roots, table_, imported_),
        substitution_(device, resident_, plan->tree),
        proviso_(std::move(proviso)) {
    if (!whole_ || !imported_.fronts.empty()) return;
    const Slowdown card = slowdown_of(device->context().gpu_index());
    const double slowdown = is_single<T> ? card.single_flops : card.double_flops;
    auto climb = plan_climb(*plan, table_, arithmetic_, slowdown);
    if (climb && climb->bytes(sizeof(T)) + vector_bytes(vectors_left_free) <= room_on(*device, 0)) {
      climber_.emplace(device, resident_, *std::move(climb));
    }
  }

  FactorSummary factor_with(std::span<const Import<T>> imports, const ScaledValues<T>& a,
                            const Pivoting& pivoting, Progress& progress) override {
    if (imports.size() != part_.cuts.size()) refuse({"each cut needs one contribution"});
    opened_.reset();
    if (pivoting != pivoting_) policy_.forget();
    pivoting_ = pivoting;
    if (climber_ && !progress.front_times()) {
      if (auto summary = climb(a, progress)) return *std::move(summary);
    }

    const DeviceScope scope(device_->context().gpu_index());
    proviso_->heeded = climbed_ = false;
    resident_.load_crowds(device_, plan_->tree, table_);
    for (std::optional<MemoryPlan> plan = memory_ ? std::nullopt : first_plan();;) {
      const Offset tried = (plan ? *plan : memory_->plan()).device_bytes(arithmetic_.method);
      try {
        if (plan) memory_.emplace(device_, host_, *std::move(plan), arithmetic_.method);
        return run_program(imports, a, progress);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::out_of_memory) throw;
        policy_.forget();
        eliminated_.clear();  // the layout changes, whatever the shapes will be
        replayer_.reset();
        memory_.reset();
        if (dynamic_cast<const HostError*>(&error) != nullptr) throw;
        plan = plan_within(tried / 4 * 3);
        if (!plan) throw;
      }
    }
  }

  [[nodiscard]] FrontShape shape(Index f) const override {
    return {front(f).eliminated, front(f).delayed()};
  }

  void view_front(Index f, const Panels<T>& out, T* inverse_d) const override {
    (void)front(f);
    opened().view_front(f, out, inverse_d);
  }

  [[nodiscard]] std::optional<bool> invert(const Pattern& wanted, Real<T> multiple,
                                           T* values) const override {
    return opened().invert(wanted, multiple, values);
  }

  [[nodiscard]] bool add_products(const Border<T>& border, Sums<T> sums) const override {
    return opened().add_products(border, sums);
  }

  [[nodiscard]] std::optional<bool> complement(const Border<T>& border,
                                               const SparseLines<T>& corner,
                                               DenseView<T> s) const override {
    return opened().complement(border, corner, s);
  }

  void export_contribution(Index root, const Panels<T>& out) const override {
    if (front(root).parent != none) refuse({"front ", root, " is no root of the part"});
    FrontCopies<T>::export_contribution(*device_, front(root), arithmetic_, out);
    device_->synchronize();
  }

  [[nodiscard]] std::unique_ptr<Outbox<T>> open_outbox(std::size_t bytes) const override {
    return make_outbox<T>(*device_, table_, arithmetic_.halves(), bytes);
  }

  [[nodiscard]] std::unique_ptr<Sweeps<T>> sweeps(const TreePart& part) const override {
    return make_sweeps(device_, substitution_, plan_->tree, table_, part,
                       members_within(plan_->tree, part, part_));
  }

  [[nodiscard]] std::size_t scratch_bytes(Offset rhs_count) const override {
    if (!whole_) refuse({"a part of a tree has no inverse"});
    return substitution_.scratch_bytes(rhs_count);
  }

  void apply(Operation operation, DenseView<const T> b, DenseView<T> x, std::byte* scratch,
             Stream stream) const override {
    if (!whole_) refuse({"a part of a tree has no inverse"});
    const DeviceScope scope(device_->context().gpu_index());
    substitution_.apply(operation, b, x, scratch, stream);
  }

  [[nodiscard]] ScaledDeterminant determinant() const override {
    return pivots_by_block(std::array{0, plan_->tree.n()}).front().determinant;
  }

  [[nodiscard]] std::vector<BlockPivots> pivots_by_block(
      std::span<const Index> first) const override {
    if (!whole_) refuse({"a part of a tree has no determinant"});
    const DeviceScope scope(device_->context().gpu_index());
    const Array<PivotRecord> listed = pivots();
    std::vector<BlockPivots> blocks(first.size() - 1);
    parallel_each(std::ssize(blocks), [&](Offset k) {
      blocks[k] = pivots_of_block(listed, *plan_, {first[k], first[k + 1]});
    });
    return blocks;
  }

 private:
  [[nodiscard]] const Front& front(Index tree_front) const {
    const Index f = table_.table_index.at(tree_front);
    if (f == none || table_.fronts[f].own == 0)
      refuse({"front ", tree_front, " is not in the part"});
    return table_.fronts[f];
  }

  [[nodiscard]] const OpenedFronts<T>& opened() const {
    const std::lock_guard guard(opening_);
    if (opened_) return *opened_;
    const auto placed = climbed_ ? std::span<const Front>() : table_.fronts;
    return opened_.emplace(DeviceFronts{device_, *plan_, resident_, table_, placed, arithmetic_},
                           *host_);
  }

  // Wakes the host's other threads, if a pass over the fronts or the host's share is worth that.
  void plan_on_host(Callback<> body) const {
    const bool shared = table_.size() > least_fronts_for_a_team || !imported_.fronts.empty() ||
                        (memory_ && !memory_->plan().oversize.empty());
    shared ? with_threads(thread_count(), body) : run_alone(body);
  }

  // Whether a pivot can be refused and the elimination go on without it.
  [[nodiscard]] bool can_fail() const {
    return arithmetic_.method != Method::cholesky && pivoting_.perturbation == 0;
  }

  [[nodiscard]] Offset vector_bytes(Offset count) const {
    return count * plan_->tree.n() * Offset{sizeof(T)};
  }

  // Where not even spilling would help, the allocation is left to fail.
  std::optional<MemoryPlan> first_plan() {
    MemoryPlan whole = plan_memory(table_, imported_, arithmetic_);
    const Offset need = whole.device_bytes(arithmetic_.method) + vector_bytes(vectors_left_free);
    if (need <= room_on(*device_, need)) return whole;
    return plan_within(need).value_or(std::move(whole));
  }

  std::optional<MemoryPlan> plan_within(Offset most) {
    device_->synchronize();  // the card counts what was freed only then
    const Offset spare = vector_bytes(vectors_left_by_spills) + importer_.unplaced_bytes();
    return plan_spills(table_, imported_, arithmetic_,
                       std::min(most, room_on(*device_, most) - spare));
  }

  FactorSummary run_program(std::span<const Import<T>> imports, const ScaledValues<T>& a,
                            Progress& progress) {
    const LaneLease lanes(device_->context().gpu_index());
    lanes->wait(lanes->stream(main_lane), device_->context().stream());
    Delivery<T> delivery{imports, progress.watched()};
    importer_.start(delivery, a, pivoting_, *lanes);
    if (progress.front_times()) time_fronts(delivery, a, *lanes, *progress.front_times());
    if (policy_.begin()) {
      if (auto summary = replay(delivery, a, *lanes, progress)) return *std::move(summary);
      policy_.lost();
      lanes->drain();  // a mend that was given up may still use its memory
    }
    FactorSummary summary;
    plan_on_host([&] { summary = record(delivery, a, *lanes, progress); });
    return summary;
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

  // Returns nothing, and gives up climbing, if delays have made the fronts too large for that.
  std::optional<FactorSummary> climb(const ScaledValues<T>& a, Progress& progress) {
    const LaunchScope scope(device_->context().gpu_index(), device_->context().stream());
    policy_.forget();
    const bool scheduled = std::exchange(climbed_, false);
    const std::optional<Tally> tally =
        climber_->climb(a, pivoting_, proviso_->condition, scheduled ? &substitution_ : nullptr);
    if (!tally) {
      climber_.reset();
      return {};
    }
    if (has_failed(*tally)) return summarize(*tally);
    if (!scheduled || tally->deviated != 0) {
      climber_->read_shapes(table_);
      plan_on_host([&] { adopt_shapes(); });
      substitution_.invert_blocks(device_->context().stream());
      device_->synchronize();  // solves may come on other streams
    }
    proviso_->heeded = climbed_ = true;
    progress.advance(1);
    FactorSummary summary = summarize(*tally);
    if (!affords_delays()) summary = {.outcome = Outcome::too_costly, .null_pivots = {}};
    summary.layout_changed = std::exchange(rescheduled_, false);
    return summary;
  }

  [[nodiscard]] bool affords_delays() const {
    return grown_.fit(table_, DelayBudget(planned_time_, pivoting_.allowance));
  }

  // Returns nothing if the program no longer suits the values.
  std::optional<FactorSummary> replay(Delivery<T>& delivery, const ScaledValues<T>& a, Lanes& lanes,
                                      Progress& progress) {
    // The program holds only for the recorded shapes, which an exception may leave changed.
    const ReplayPolicy policy = policy_;
    policy_.forget();
    const Runner<T> hasty = runner(lanes, false);
    const Runner<T> explorer = runner(lanes, true);
    resident_.start({a.values, a.row_scale, a.column_scale}, lanes.stream(main_lane));
    Replayer<T>& replayer = replayer_.value();
    const bool was_reshaped = replayer.restore(lanes);
    const Runner<T>* mender = policy.watchful() ? &explorer : nullptr;
    if (!replayer.run_early(hasty, mender, progress)) return {};
    const bool received = importer_.receive(delivery, lanes);
    if (delivery.reshaped) return {};
    if (!received) return delivery.on_host;
    if (!replayer.run_late(hasty, mender, progress)) return {};

    if (was_reshaped || replayer.reshaped()) {
      plan_on_host([&] { adopt_shapes(); });
      device_->synchronize();  // the lanes will read the new schedule
      if (!affords_delays()) return {};
    }
    const Tally tally = conclude(hasty);
    if (can_fail() && tally.deviated + tally.not_finite != 0) return {};
    policy_ = policy;
    policy_.replayed(replayer.mended());
    FactorSummary summary = summarize(tally, delivery.on_host.perturbed_count);
    summary.layout_changed = std::exchange(rescheduled_, false);
    return summary;
  }

  // Factors with a program made to be timed, and leaves no factors.
  void time_fronts(Delivery<T>& delivery, const ScaledValues<T>& a, Lanes& lanes,
                   FrontTimes& times) {
    policy_.forget();
    const Stopwatch watch;
    if (!importer_.receive(delivery, lanes)) return;
    if (!imported_.fronts.empty()) times.host_subtree_seconds = watch.seconds();

    FrontLayout layout(table_, imported_, arithmetic_, memory_->spiller());
    const Runner<T> explorer = runner(lanes, can_fail());
    resident_.start({a.values, a.row_scale, a.column_scale}, lanes.stream(main_lane));
    Progress unwatched;
    OversizeFronts<T> oversize(*device_, host_, plan_, arithmetic_.method, a, pivoting_);
    LiveDevice<T> device(explorer, resident_, table_, memory_->program(), unwatched, &oversize);
    std::vector<Section> sections;
    Recorder recorder(layout, memory_->plan().batches, memory_->program(), device, can_fail(),
                      &sections);
    if (!recorder.record_early() || !recorder.record_late()) return;
    time_sections(runner(lanes, false), memory_->program(), table_, sections, times);
  }

  FactorSummary record(Delivery<T>& delivery, const ScaledValues<T>& a, Lanes& lanes,
                       Progress& progress) {
    policy_.forget();
    replayer_.reset();
    FrontLayout layout(table_, imported_, arithmetic_, memory_->spiller());
    const Runner<T> explorer = runner(lanes, can_fail());
    resident_.start({a.values, a.row_scale, a.column_scale}, lanes.stream(main_lane));
    OversizeFronts<T> oversize(*device_, host_, plan_, arithmetic_.method, a, pivoting_);
    LiveDevice<T> device(explorer, resident_, table_, memory_->program(), progress, &oversize);
    Recorder recorder(layout, memory_->plan().batches, memory_->program(), device, can_fail());
    DelayBudget budget(planned_time_, pivoting_.allowance);
    recorder.pay_from(budget);
    const auto failure = [&] {
      if (recorder.too_costly())
        return FactorSummary{.outcome = Outcome::too_costly, .null_pivots = {}};
      if (oversize.summary().outcome != Outcome::complete) return oversize.summary();
      return summarize(resident_.read_tally(lanes.stream(main_lane)));
    };
    if (!recorder.record_early()) return failure();
    const std::size_t early_commands = memory_->program().commands().size();
    if (!importer_.receive(delivery, lanes)) return delivery.on_host;
    if (!recorder.record_late()) return failure();
    adopt_shapes();
    grown_.summary.spilled_bytes = layout.spiller().spilled_factor_bytes();
    grown_.summary.oversize_fronts = layout.oversize_count();
    device_->synchronize();  // the lanes will read the new schedule
    const Tally tally = conclude(explorer);

    if (layout.oversize_count() == 0) {  // the host's work is no part of a program
      policy_.recorded(recorder.fingerprint(), !delivery.reshaped, grown_.growth);
      replayer_.emplace(device_, resident_, table_, imported_, arithmetic_, *memory_,
                        early_commands, policy_.doubtful());
    }
    FactorSummary summary =
        summarize(tally, delivery.on_host.perturbed_count + oversize.summary().perturbed_count);
    summary.layout_changed = std::exchange(rescheduled_, false);
    return summary;
  }

  // Plans solves for the fronts as they now are, if they differ from the last time.
  void adopt_shapes() {
    grown_ = {table_, arithmetic_.method};
    Array<Index> eliminated = pivot_counts(table_);
    if (eliminated == eliminated_) return;
    rescheduled_ = true;
    eliminated_.clear();
    substitution_.schedule(table_);
    eliminated_ = std::move(eliminated);
  }

  [[nodiscard]] FactorSummary summarize(const Tally& tally, Index perturbed_on_host = 0) const {
    FactorSummary summary;
    if (tally.refusal != Tally().refusal) {
      summary.outcome = Outcome::not_positive;
      summary.failed_column = plan_->column_order[tally.refusal >> 32];
      summary.failed_pivot = std::bit_cast<float>(static_cast<std::uint32_t>(tally.refusal));
    } else if (tally.not_finite != 0) {
      summary.outcome = Outcome::not_finite;
    } else {
      summary = grown_.summary;
      summary.negative_count = arithmetic_.method == Method::ldlh ? tally.negative : 0;
      summary.two_by_two_count = tally.two_by_two;
      summary.perturbed_count = tally.perturbed + perturbed_on_host;
      summary.smallest_pivot = 1 / tally.largest_inverse;
      summary.largest_pivot = tally.largest_pivot;
      if (tally.marginal != 0) summary.note_multiplier(1 / pivoting_.reuse_threshold(), pivoting_);
      if (tally.null > 0) summary.null_pivots = null_pivots_of(pivots(), *plan_);
    }
    return summary;
  }

  std::shared_ptr<Executor> device_;
  std::shared_ptr<Executor> host_;
  std::shared_ptr<const Plan> plan_;
  TreePart part_;
  bool whole_;
  Arithmetic arithmetic_;
  FrontTable table_;
  ImportedFronts imported_;
  double planned_time_;
  ResidentTree resident_;
  Buffer<std::byte> workspace_;
  std::optional<ProgramMemory> memory_;  // from the first program on
  Importer<T> importer_;
  Substitution<T> substitution_;
  std::shared_ptr<Proviso> proviso_;
  std::optional<Climber<T>> climber_;
  bool climbed_ = false;  // the factors are those of a climb, and solves are planned for them

  mutable std::mutex opening_;
  mutable std::optional<OpenedFronts<T>> opened_;

  // What the last recording left.
  Pivoting pivoting_;
  ReplayPolicy policy_;
  std::optional<Replayer<T>> replayer_;
  Array<Index> eliminated_;
  bool rescheduled_ = false;  // since a summary last said so
  GrownFronts grown_;
};

}  // namespace

template <class T>
std::unique_ptr<SubtreeFactors<T>> make_device_factors(const std::shared_ptr<Executor>& device,
                                                       const std::shared_ptr<Executor>& host,
                                                       const std::shared_ptr<const Plan>& plan,
                                                       Method method, const TreePart& part,
                                                       const Array<Index>& host_roots,
                                                       std::shared_ptr<Proviso> proviso) {
  if (!host_roots.empty() && !part.cuts.empty())
    refuse({"a part with cuts cannot be shared with the host"});
  members_within(plan->tree, {host_roots}, part);  // throws unless both are parts
  const DeviceScope scope(device->context().gpu_index());
  return std::make_unique<DeviceFactors<T>>(device, host, plan, method, part, host_roots,
                                            std::move(proviso));
}

#define FROND_INSTANTIATE(T)                                                            \
  template std::unique_ptr<SubtreeFactors<T>> make_device_factors(                      \
      const std::shared_ptr<Executor>&, const std::shared_ptr<Executor>&,               \
      const std::shared_ptr<const Plan>&, Method, const TreePart&, const Array<Index>&, \
      std::shared_ptr<Proviso>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
