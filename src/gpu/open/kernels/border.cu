// Gathers the matrices of schedule/border_front.hpp, a tile to a thread block. A parent adds one
// child after another, so that sums repeat bit for bit.
#include "gpu/open/kernels/dense_tiles.cuh"
#include "gpu/open/kernels/positions.cuh"

namespace frond::detail::gpu {
namespace {

template <class S>
class BorderTile {
 public:
  FROND_INLINE BorderTile(const BorderJob& job, const BorderTask& task)
      : job_(job),
        own_(job.border[task.front]),
        is_sum_(task.matrix == BorderTask::sums),
        side_(is_sum_ ? 0 : task.matrix),
        corner_(square_corner(tile_within(task), task.rows)),
        rows_(task.rows - corner_.row),
        columns_(task.columns - corner_.column) {}

  FROND_INLINE void run() const {
    if (is_sum_ && job_.mirrored && own_.front != none && corner_.row < corner_.column) return;
    __shared__ Index names[2][tile_size];
    __shared__ Index places[2][tile_size];
    const int across = thread_id() / tile_size;
    const Index k = thread_id() % tile_size;
    const Index name = names[across][k] = name_of(across, k);
    const Dense<S> tile = matrix_of(own_).from(corner_.row, corner_.column);
    const auto put = [&](Index i, Index j, S x) { tile(i, j) = x; };
    bool started = false;
    for (Index c = own_.child_begin; c < own_.child_end; ++c) {
      const BorderFront& child = job_.border[c];
      const bool found = (places[across][k] = place_in(child, across, name)) != none;
      const bool has_rows = __syncthreads_or(found && across == 0) != 0;
      if (__syncthreads_or(found && across == 1) == 0 || !has_rows) continue;
      const Dense<S> source = matrix_of(child);
      const auto sum = [&](Index i, Index j) {
        const Corner at{places[0][i], places[1][j]};
        return (started ? tile(i, j) : S(0)) +
               (at.row != none && at.column != none ? read(source, at) : S(0));
      };
      copy_tile(rows_, columns_, sum, put);
      started = true;
      __syncthreads();
    }
    if (!started)
      copy_tile(
          rows_, columns_, [](Index /*i*/, Index /*j*/) { return S(0); }, put);
    __syncthreads();
    if (!is_sum_) add_entries(names, tile);
  }

 private:
  FROND_INLINE Dense<S> matrix_of(const BorderFront& front) const {
    return {pointer<S>(is_sum_ ? front.g : front.w[side_]), front.stride(side_)};
  }

  // The vector, or the position, of one of the tile's rows or columns.
  FROND_INLINE Index name_of(int across, Index k) const {
    if (k >= (across == 0 ? rows_ : columns_)) return none;
    if (across == 0) return job_.lists[own_.lists[side_] + corner_.row + k];
    return is_sum_ ? job_.lists[own_.lists[1] + corner_.column + k]
                   : position_at(job_, job_.fronts[own_.front], side_, corner_.column + k);
  }

  FROND_INLINE Index place_in(const BorderFront& child, int across, Index name) const {
    if (name == none) return none;
    const int side = across == 0 ? side_ : 1;
    if (across == 0 || is_sum_)
      return find_in(job_.lists + child.lists[side], child.counts[side], name);
    const Front& front = job_.fronts[child.front];
    return index_of(job_, front, side_, name, front.eliminated);
  }

  FROND_INLINE S read(Dense<S> source, Corner at) const {
    if (!is_sum_ || !job_.mirrored) return source(at.row, at.column);
    const S x = source(max(at.row, at.column), min(at.row, at.column));
    return at.row == at.column && job_.hermitian
               ? S(real_part(x))
               : conjugate_if(job_.hermitian && at.row < at.column, x);
  }

  // Those of each vector's entries that lie in the front's own positions.
  FROND_INLINE void add_entries(const Index (&names)[2][tile_size], Dense<S> tile) const {
    const Index i = thread_id() % tile_size;
    if (i >= rows_) return;
    const Front& front = job_.fronts[own_.front];
    const BorderVectors& vectors = job_.vectors[side_];
    const Offset begin = vectors.offsets[names[0][i]];
    const auto count = static_cast<Index>(vectors.offsets[names[0][i] + 1] - begin);
    const Index* positions = vectors.positions + begin;
    const Span own{count_below(positions, count, front.first),
                   count_below(positions, count, front.first + front.own)};
    if (own.begin == own.end) return;
    for (Index j = thread_id() / tile_size; j < min(columns_, +tile_size); j += 2) {
      const Index k = find_in(positions + own.begin, own.end - own.begin, names[1][j]);
      if (k != none) tile(i, j) += pointer<const S>(vectors.values)[begin + own.begin + k];
    }
  }

  const BorderJob& job_;
  const BorderFront& own_;
  bool is_sum_;
  int side_;  // whose vectors are the rows
  Corner corner_;
  Index rows_;
  Index columns_;
};

template <class S>
__global__ void gather_kernel(const __grid_constant__ BorderJob job, TaskList<BorderTask> list) {
  BorderTile<S>(job, find_task(list)).run();
}

// A block takes a square, whose rows and columns the cache holds.
constexpr int complement_edge = 16;

template <class T>
__global__ void complement_kernel(ComplementJob job) {
  using S = Native<T>;
  const auto i = static_cast<Index>(blockIdx.x * complement_edge + thread_id() % complement_edge);
  const auto j = static_cast<Index>(blockIdx.y * complement_edge + thread_id() / complement_edge);
  if (max(i, j) >= job.order) return;
  const Offset begin = job.corner.offsets[i];
  const Index k = find_in(job.corner.positions + begin,
                          static_cast<Index>(job.corner.offsets[i + 1] - begin), j);
  const S x = (k == none ? S(0) : pointer<const S>(job.corner.values)[begin + k]) -
              entry_of<S>(job.g, j, i);
  store(pointer<T>(job.s.from(i, j).data), x);
  if (!(x - x == S(0))) *job.not_finite = 1;
}

}  // namespace

template <class T>
void BorderKernels<T>::complement(const ComplementJob& job, Stream stream) {
  const Index squares = divide_up(job.order, complement_edge);
  launch(complement_kernel<T>, {dim3(squares, squares), complement_edge * complement_edge}, stream,
         job);
}

template <class T>
void BorderKernels<T>::gather(const BorderJob& job, TaskList<BorderTask> list, Stream stream) {
  launch(gather_kernel<Native<T>>, {dim3(list.tiles), tile_threads}, stream, job, list);
}

#define FROND_INSTANTIATE(T) template struct BorderKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
