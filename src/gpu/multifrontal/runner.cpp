#include "gpu/multifrontal/runner.hpp"

#include "gpu/multifrontal/kernels/partners.hpp"
#include "gpu/multifrontal/kernels/redirect.hpp"
#include "gpu/multifrontal/kernels/split.hpp"
#include "gpu/multifrontal/schedule/front_layout.hpp"

namespace frond::detail::gpu {
namespace {

template <class Task>
TaskList<Task> tasks_of(const Launch& launch) {
  return {at<Task>(launch.tasks), launch.count, launch.tiles};
}

bool broken_off(cudaError_t end_of_capture) {
  cudaGetLastError();
  return end_of_capture == cudaErrorStreamCaptureInvalidated;
}

void carry_out(const Move& move, const Front* fronts, const Lanes& lanes) {
  const Stream main = lanes.stream(main_lane);
  const Stream bus = lanes.transfer_stream();
  if (move.step == Move::Step::start) {
    lanes.wait(bus, main);
    return check(cudaMemcpyAsync(at<std::byte>(move.host), at<std::byte>(move.device), move.bytes,
                                 cudaMemcpyDefault, bus));
  }
  if (move.step == Move::Step::land) lanes.wait(main, bus);
  redirect(const_cast<Front*>(fronts), move, main);
}

}  // namespace

template <class T>
void Runner<T>::launch(const Launch& launch) const {
  const Stream stream = lanes.stream(launch.lane);
  switch (launch.kernel) {
    case Kernel::gather:
      return ExtendAddKernels<T>::gather(job, tasks_of<ColumnTask>(launch), stream);
    case Kernel::add_entries:
      return ExtendAddKernels<T>::add_entries(job, tasks_of<ColumnTask>(launch), stream);
    case Kernel::add_crowds:
      return ExtendAddKernels<T>::add_crowds(job, tasks_of<CrowdTask>(launch), stream);
    case Kernel::inherit:
      return ExtendAddKernels<T>::inherit(job, tasks_of<InheritTask>(launch), stream);
    case Kernel::small: {
      const SmallClass& size = small_classes[launch.small_class];
      return SmallKernels<T>::factor(job, at<Index>(launch.tasks), launch.count,
                                     size.threads_for(launch.count), size.shared_bytes, stream);
    }
    case Kernel::restore:
      return StepKernels<T>::restore(job, tasks_of<StepTask>(launch), stream);
    case Kernel::update:
      return UpdateKernels<T>::update(job, tasks_of<ColumnTask>(launch), stream);
    case Kernel::swap:
      return StepKernels<T>::swap(job, tasks_of<SwapTask>(launch), stream);
    case Kernel::step:
      return StepKernels<T>::step(job, tasks_of<StepTask>(launch), stream);
    case Kernel::invert_diagonal:
      return PivotKernels<T>::invert_diagonal(job, tasks_of<ColumnTask>(launch), stream);
    case Kernel::partners:
      return find_partners<T>(job, tasks_of<FinishTask>(launch), stream);
    case Kernel::finish:
      return StepKernels<T>::finish(job, tasks_of<FinishTask>(launch), stream);
    case Kernel::contribute:
      return UpdateKernels<T>::contribute(job, tasks_of<ColumnTask>(launch), stream);
  }
}

template <class T>
void Runner<T>::run(std::span<const Command> commands, Progress& progress) const {
  for (const Command& command : commands) {
    if (const auto* kernel = std::get_if<Launch>(&command)) {
      launch(*kernel);
    } else if (const auto* product = std::get_if<Product>(&command)) {
      lanes.load_library();
      lanes.multiply<T>(*product, job.hermitian, workspace.data(), workspace.size() / lane_count);
    } else if (const auto* split = std::get_if<Split>(&command)) {
      split_panels(*split, job.hermitian, lanes.stream(main_lane));
    } else if (const auto* of_halves = std::get_if<SplitProduct>(&command)) {
      lanes.load_library();
      lanes.multiply(*of_halves, workspace.data(), workspace.size() / lane_count);
    } else if (const auto* wait = std::get_if<Wait>(&command)) {
      lanes.wait(lanes.stream(wait->lane), lanes.stream(wait->other));
    } else if (const auto* move = std::get_if<Move>(&command)) {
      carry_out(*move, job.fronts, lanes);
    } else if (progress.watched()) {
      check(cudaStreamSynchronize(lanes.stream(main_lane)));
      progress.advance(std::get<Checkpoint>(command).fraction);
    }
  }
}

template <class T>
Graph Runner<T>::capture(std::span<const Command> commands) const {
  const Stream stream = lanes.stream(main_lane);
  const auto end_capture = [&](cudaError_t& error) {
    cudaGraph_t graph = nullptr;
    error = cudaStreamEndCapture(stream, &graph);
    return Owner<cudaGraph_t, cudaGraphDestroy>(graph);
  };
  cudaError_t error = cudaSuccess;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  try {
    Progress unwatched;
    run(commands, unwatched);
  } catch (...) {
    end_capture(error);
    if (!broken_off(error)) throw;
    return {};
  }
  const auto graph = end_capture(error);
  if (broken_off(error)) return {};
  check(error);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, graph.get(),
                                      cudaGraphInstantiateFlagUseNodePriority));
  return Graph(executable);
}

#define FROND_INSTANTIATE(T) template struct Runner<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
