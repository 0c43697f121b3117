// Products with a border on a device, level by level from the leaves. See
// schedule/border_front.hpp.
#include "gpu/annotation.hpp"
#include "gpu/open/dense_queue.hpp"
#include "gpu/open/open.hpp"
#include "gpu/open/schedule/border_plan.hpp"
#include "numeric/open/plan_places.hpp"

namespace frond::detail::gpu {
namespace {

// The same vectors by ascending position, with repeated entries summed.
template <class T>
SparseLines<T> by_position(const SparseLines<T>& vectors, std::span<const Index> position) {
  SparseLines<T> sorted;
  for (Index v = 0; v < vectors.count(); ++v) add_by_position(vectors, v, position, sorted);
  return sorted;
}

template <class T>
struct ResidentVectors {
  ResidentVectors(const std::shared_ptr<Executor>& device, const SparseLines<T>& vectors)
      : offsets(device, std::span(vectors.offsets)),
        positions(device, std::span(vectors.indices)),
        values(device, std::span(vectors.values)) {}

  [[nodiscard]] BorderVectors view() const {
    return {offsets.data(), positions.data(), address_of(values.data())};
  }

  Buffer<Offset> offsets;
  Buffer<Index> positions;
  Buffer<T> values;
};

template <class T>
void take_level(const BorderJob& job, std::span<const Front> fronts, const BorderPlan& plan,
                Range level, DenseQueue<T>& queue) {
  const auto matrix = [](Address data, Index stride) {
    return Operand::by_columns(data, stride, sizeof(T));
  };
  std::vector<BorderTask> gathers;
  std::vector<SolveTask> solves;
  std::vector<DivideTask> divisions;
  std::vector<ProductTask> products;
  for (Index f = level.begin; f < level.end; ++f) {
    const BorderFront& own = plan.fronts[f];
    gathers.push_back({0, f, BorderTask::sums, own.counts[0], own.counts[1]});
    if (own.front == none) continue;
    const Front& front = fronts[own.front];
    for (int side = 0; side < (job.mirrored ? 1 : 2); ++side) {
      gathers.push_back({0, f, side, own.counts[side], front.size()});
      solves.push_back({.rows = own.counts[side],
                        .width = front.eliminated,
                        .x = matrix(own.w[side], own.stride(side)),
                        .t = matrix(side == 1 && job.lu ? front.upper : front.lower, front.stride),
                        .conjugate_t = side == 1 && job.hermitian,
                        .beyond = front.size() - front.eliminated});
    }
    divisions.push_back({.rows = own.counts[0],
                         .width = job.has_d() ? front.eliminated : 0,
                         .x = matrix(own.w[0], own.stride(0)),
                         .y = matrix(own.divided, own.stride(0)),
                         .inverse_d = front.inverse_d,
                         .hermitian = job.hermitian});
    products.push_back({.rows = own.counts[0],
                        .columns = own.counts[1],
                        .depth = front.eliminated,
                        .c = matrix(own.g, own.stride(0)),
                        .a = matrix(own.divided, own.stride(0)),
                        .b = matrix(own.w[1], own.stride(1)),
                        .alpha = 1,
                        .conjugate_b = job.mirrored && job.hermitian,
                        .lower = job.mirrored});
  }
  BorderKernels<T>::gather(job, queue.send(std::move(gathers)), queue.stream());
  queue.solve(solves);
  queue.divide(std::move(divisions));
  queue.multiply(products);
}

// Some columns of the top's G at a time, in squares that the caches hold.
template <class T>
void deliver(Executor& device, const BorderFront& top, Sums<T> sums) {
  constexpr Offset most_entries = 1 << 23;
  constexpr Index edge = 64;
  const Offset stride = top.stride(0);
  const auto width = static_cast<Index>(round_up(1 + most_entries / stride, edge));
  Array<T> found(stride * std::min(width, top.counts[1]));
  for (Index first = 0; first < top.counts[1]; first += width) {
    const Index count = std::min(width, top.counts[1] - first);
    device.copy(found.data(), at<const T>(top.g) + first * stride, count * stride);
    parallel_for(top.counts[0], edge, [&](Index begin, Index end) {
      for (Index left = 0; left < count; left += edge) {
        for (Index i = begin; i < end; ++i) {
          for (Index j = left; j < std::min(left + edge, count); ++j) {
            sums.add(0, i, first + j, found[i + j * stride]);
          }
        }
      }
    });
  }
}

// Makes the top's G, and calls `use(top, queue)`. Returns false if sweeps would take less time.
template <class T, class Use>
bool with_products(const DeviceFronts& fronts, const Border<T>& border, const Use& use) {
  const Annotation range("border", border.sides[0].count());
  const std::shared_ptr<Executor>& device = fronts.device;
  const PlanPlaces places(fronts.plan);
  std::vector<SparseLines<T>> sides;
  std::vector<Lists> starts;
  for (int side = 0; side < (border.mirrored ? 1 : 2); ++side) {
    const auto& vectors =
        sides.emplace_back(by_position(border.sides[side], places.position[side]));
    starts.push_back(collect_lists(vectors.count(), [&](Index v, const auto& emit) {
      for (Offset e = vectors.offsets[v]; e < vectors.offsets[v + 1]; ++e)
        emit(fronts.table.table_index[places.owner[vectors.indices[e]]]);
    }));
  }
  std::optional<BorderPlan> plan = plan_border(fronts.table, fronts.arithmetic, starts);
  if (!plan) return false;

  const Buffer<std::byte> block(device, plan->bytes + cache_line);
  plan->move_to(round_up(address_of(block.data()), cache_line));
  const Buffer<BorderFront> border_fronts(device, std::span<const BorderFront>(plan->fronts));
  const Buffer<Index> lists(device, std::span<const Index>(plan->lists));
  BorderJob job{};
  static_cast<DeviceTree&>(job) = fronts.resident.tree();
  job.border = border_fronts.data();
  job.lists = lists.data();
  job.mirrored = border.mirrored;
  std::vector<ResidentVectors<T>> resident;
  for (std::size_t side = 0; side < sides.size(); ++side)
    job.vectors[side] = resident.emplace_back(device, sides[side]).view();
  DenseQueue<T> queue(device, fronts.arithmetic.library);
  for (auto level = plan->levels.rbegin(); level != plan->levels.rend(); ++level) {
    take_level(job, fronts.placed, *plan, *level, queue);
  }
  use(plan->fronts[0], queue);
  return true;
}

template <class T>
bool is_empty(const Border<T>& border) {
  return border.sides[0].indices.empty() || border.sides[1].indices.empty();
}

}  // namespace

template <class T>
bool add_products_on_device(const DeviceFronts& fronts, const Border<T>& border, Sums<T> sums) {
  return is_empty(border) ||
         with_products(fronts, border, [&](const BorderFront& top, const DenseQueue<T>& queue) {
           queue.finish();
           deliver(*fronts.device, top, sums);
         });
}

template <class T>
std::optional<bool> complement_on_device(const DeviceFronts& fronts, const Border<T>& border,
                                         const SparseLines<T>& corner, DenseView<T> s) {
  if (is_empty(border)) return std::nullopt;
  const std::shared_ptr<Executor>& device = fronts.device;
  const Index order = corner.count();
  const ResidentVectors<T> rows(device, corner);
  const bool staged = s.memory() == Memory::host;
  const Buffer<T> stage(device, staged ? Offset{order} * order : 0);
  const DenseView<T> result = staged ? dense(stage.data(), order, order) : s;
  Index not_finite = 0;
  const Buffer<Index> flag(device, std::span<const Index>(&not_finite, 1));
  const bool made =
      with_products(fronts, border, [&](const BorderFront& top, const DenseQueue<T>& queue) {
        BorderKernels<T>::complement(
            {order, Operand::by_columns(top.g, top.stride(0), sizeof(T)),
             Operand::by_columns(address_of(result.data()), result.stride(), sizeof(T)),
             rows.view(), flag.data()},
            queue.stream());
        queue.finish();
      });
  if (!made) return std::nullopt;
  const std::size_t width = order * sizeof(T);
  if (staged) device->copy(s.data(), s.stride() * sizeof(T), stage.data(), width, width, order);
  device->copy(&not_finite, flag.data(), 1);
  return not_finite == 0;
}

#define FROND_INSTANTIATE(T)                                                               \
  template bool add_products_on_device(const DeviceFronts&, const Border<T>&, Sums<T>);    \
  template std::optional<bool> complement_on_device(const DeviceFronts&, const Border<T>&, \
                                                    const SparseLines<T>&, DenseView<T>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
