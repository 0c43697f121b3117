// The selected inverse on a device, batch by batch from the roots.
#include "gpu/annotation.hpp"
#include "gpu/open/dense_queue.hpp"
#include "gpu/open/open.hpp"
#include "gpu/open/schedule/inverse_plan.hpp"

namespace frond::detail::gpu {
namespace {

template <class T>
void invert_batch(const InverseJob& job, std::span<const Front> fronts, const InversePlan& plan,
                  Range batch, DenseQueue<T>& queue) {
  std::vector<SquareTask> starts;
  std::vector<SolveTask> solves;
  std::vector<DivideTask> divisions;
  std::vector<ProductTask> products[2];
  for (Index f = batch.begin; f < batch.end; ++f) {
    if (fronts[f].size() <= FrontInverse::most_small_rows) continue;
    const FrontInverse inverse{fronts[f], plan.places[f], job.rules};
    starts.push_back({0, f, fronts[f].size()});
    for (int half = 0; half < job.halves(); ++half) solves.push_back(inverse.solve(half));
    divisions.push_back(inverse.divide());
    for (int k = 0; k < FrontInverse::product_count; ++k) {
      products[k + 1 < FrontInverse::product_count ? 0 : 1].push_back(inverse.product(k));
    }
  }
  if (std::ssize(starts) < batch.size())
    InverseKernels<T>::invert_small(job, batch, queue.stream());
  InverseKernels<T>::start(job, queue.send(std::move(starts)), queue.stream());
  queue.solve(solves);
  queue.divide(std::move(divisions));
  for (const std::vector<ProductTask>& tasks : products) queue.multiply(tasks);
}

bool locate(const DeviceFronts& fronts, const InverseJob& job, const Pattern& wanted) {
  const Buffer<Index> offsets(fronts.device, std::span(wanted.offsets));
  const Buffer<Index> columns(fronts.device, std::span(wanted.columns));
  Index outside = 0;
  const Buffer<Index> flag(fronts.device, std::span<const Index>(&outside, 1));
  locate_entries(
      job,
      {offsets.data(), columns.data(), fronts.resident.row_place(), fronts.resident.column_place()},
      flag.data(), fronts.device->context().stream());
  fronts.device->copy(&outside, flag.data(), 1);
  return outside == 0;
}

}  // namespace

template <class T>
bool invert_on_device(const DeviceFronts& fronts, const Pattern& wanted, Real<T> multiple,
                      T* values) {
  const Annotation range("inverse", wanted.nnz());
  const std::shared_ptr<Executor>& device = fronts.device;
  const Offset n = wanted.n();
  const Buffer<Index> by_position(device, 3 * n);
  const Buffer<WantedEntry> entries(device, wanted.nnz());
  InverseJob job{};
  static_cast<DeviceTree&>(job) = fronts.resident.tree();
  job.rules = {sizeof(T), job.lu, job.has_d(), job.hermitian, multiple};
  job.owners = by_position.data();
  job.indices[0] = by_position.data() + n;
  job.indices[1] = by_position.data() + 2 * n;
  job.wanted = entries.data();
  job.wanted_count = wanted.nnz();
  if (!locate(fronts, job, wanted)) return false;

  InversePlan plan(fronts.table, fronts.placed, job.rules);
  const Buffer<std::byte> block(device, plan.bytes + Arena::alignment);
  plan.move_to(round_up(address_of(block.data()), Arena::alignment));
  const Buffer<InversePlace> places(device, std::span<const InversePlace>(plan.places));
  job.places = places.data();
  const Buffer<T> found(device, wanted.nnz());
  DenseQueue<T> queue(device, fronts.arithmetic.library);
  for (const Range batch : plan.batches) {
    invert_batch(job, fronts.placed, plan, batch, queue);
    InverseKernels<T>::deliver(job, batch, found.data(), queue.stream());
  }
  queue.finish();
  device->copy(values, found.data(), found.size());
  return true;
}

#define FROND_INSTANTIATE(T) \
  template bool invert_on_device(const DeviceFronts&, const Pattern&, Real<T>, T*);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
