// Incomplete elimination on the device, in place, with a warp for each row:
//
//   for each k < i in row i:   wait for row k,   l_ik = b_ik / d_k,   b_i* -= l_ik u_k*.
//
// The symmetric recipes take l_ik from u_ki, and update the upper part alone.
#include "gpu/incomplete/rows.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int loading_lanes = 4;  // to a row

template <class S>
FROND_INLINE RealOf<S> larger_part(S x) {
  return max(modulus(real_part(x)), modulus(imaginary_part(x)));
}

// Past the first cache, which may hold the line as it was before another block wrote to it.
template <class T>
FROND_INLINE Native<T> load_fresh(const T* place) {
  const auto* parts = reinterpret_cast<const volatile Real<T>*>(place);
  if constexpr (is_complex<T>) {
    return {parts[0], parts[1]};
  } else {
    return parts[0];
  }
}

// The values start as zeros.
template <class T>
__global__ void load_rows(RowElimination<T> job, Csr<T> a, Attempt attempt) {
  using S = Native<T>;
  using R = Real<T>;
  const Offset wanted = grid_thread_id() / loading_lanes;
  const bool active = wanted < job.n;
  const Index i = active ? static_cast<Index>(wanted) : 0;
  const Index source = job.row_order[i];
  const Offset member = lane_id() % loading_lanes;
  const Offset end = active ? a.offsets[source + 1] : 0;
  S diagonal = 0;
  R largest = 0;
  for (Offset k = a.offsets[source] + member; k < end; k += loading_lanes) {
    const S value = load(a.values + k);
    const Index j = job.position[a.columns[k]];
    largest = max(largest, larger_part(value));
    if (j == i) diagonal = value;
    if (j == i || (j < i && is_symmetric(attempt.recipe))) continue;
    const Index entry = find_entry(j < i ? job.lower : job.upper, i, j);
    T* values = j < i ? job.lower_values : job.upper_values;
    if (entry != none) store(values + entry, value * static_cast<R>(attempt.scale));
  }
  diagonal = sum_lanes(diagonal, 1, loading_lanes);
  largest = merge_lanes(largest, 1, loading_lanes, [](R x, R y) { return max(x, y); });
  if (!active || member != 0) return;

  if (is_hermitian(attempt.recipe)) diagonal = real_part(diagonal);
  const R size = larger_part(diagonal);
  const bool definite = attempt.recipe == Recipe::cholesky;
  if (definite ? real_part(diagonal) <= 0 : size == 0 && !updates_rows(attempt.recipe)) {
    atomicMin(&job.state->bad_diagonal, static_cast<unsigned>(source));
  }
  const R unit = definite ? size : largest > 0 ? largest : 1;
  const S shift = (size > 0 ? diagonal / size : S(1)) * (unit * static_cast<R>(attempt.shift));
  store(job.diagonal + i,
        diagonal * static_cast<R>(attempt.scale * attempt.diagonal_scale) + shift);
  job.done[i] = 0;
}

template <class T>
class RowEliminator {
  using S = Native<T>;

 public:
  FROND_INLINE RowEliminator(const RowElimination<T>& job, Recipe recipe, Index i)
      : job_(job),
        recipe_(recipe),
        i_(i),
        lower_(entries_of(job.lower, i)),
        upper_(entries_of(job.upper, i)) {}

  FROND_INLINE void eliminate(double least_pivot) const {
    const Real<T> least = static_cast<Real<T>>(least_pivot) * larger_part(load(job_.diagonal + i_));
    if (recipe_ != Recipe::triangle) {
      for (Index e = lower_.begin; e < lower_.end; ++e) {
        if ((e - lower_.begin) % warp_size == 0) await_rows(e);
        apply_pivot(e);
      }
    }
    const S given = load(job_.diagonal + i_);
    const S pivot = is_hermitian(recipe_) ? S(real_part(given)) : given;
    const S inverse = reciprocal(pivot);
    const Real<T> size = recipe_ == Recipe::cholesky ? real_part(pivot) : larger_part(pivot);
    const S zero = pivot * S(0) + inverse * S(0) + times_zero(job_.lower_values, lower_) +
                   times_zero(job_.upper_values, upper_);  // unless the row is not finite
    if (!(size > least && zero == S(0))) job_.state->sound = 0;
    __syncwarp();
    if (lane_id() == 0) store(job_.diagonal + i_, inverse);
  }

 private:
  // The rows of the next 32 entries of L.
  FROND_INLINE void await_rows(Index e) const {
    const Index k = job_.lower.columns[e + min(lane_id(), lower_.end - 1 - e)];
    const volatile Index* done = job_.done + k;
    while (*done == 0) __nanosleep(20);
    __threadfence();
    __syncwarp();
  }

  FROND_INLINE void apply_pivot(Index e) const {
    const Index k = job_.lower.columns[e];
    const bool symmetric = is_symmetric(recipe_);
    Span source = entries_of(job_.upper, k);
    if (symmetric) source.begin = find_column(job_.upper.columns, source, i_);
    const S entry =
        symmetric ? load_fresh(job_.upper_values + source.begin) : load(job_.lower_values + e);
    const S multiplier = conjugate_if(is_hermitian(recipe_), entry) * load_fresh(job_.diagonal + k);
    __syncwarp();
    if (lane_id() == 0) store(job_.lower_values + e, multiplier);
    if (updates_rows(recipe_))
      subtract({symmetric ? lower_.end : e + 1, lower_.end}, source, multiplier);
    __syncwarp();
  }

  // From what is left of L's row, the diagonal and U's row.
  FROND_INLINE void subtract(Span left, Span source, S multiplier) const {
    const auto update = [&](T* values, Index target, Index from) {
      if (target == none || from == none) return;
      store(values + target,
            minus_product(load(values + target), multiplier, load_fresh(job_.upper_values + from)));
    };
    const Index* columns = job_.upper.columns;
    const Offset length = Offset{left.end - left.begin} + (upper_.end - upper_.begin) + 1;
    if (source.end - source.begin <= searched_length_ratio * length) {
      for_lanes(source, [&](Index from) {
        const Index j = columns[from];
        const Index found =
            find_column(j < i_ ? job_.lower.columns : columns, j < i_ ? left : upper_, j);
        T* values = j < i_ ? job_.lower_values : job_.upper_values;
        update(j == i_ ? job_.diagonal : values, j == i_ ? i_ : found, from);
      });
      return;
    }
    const auto in_source = [&](Index j) { return find_column(columns, source, j); };
    for_lanes(left,
              [&](Index e) { update(job_.lower_values, e, in_source(job_.lower.columns[e])); });
    if (lane_id() == 0) update(job_.diagonal, i_, in_source(i_));
    for_lanes(upper_, [&](Index e) { update(job_.upper_values, e, in_source(columns[e])); });
  }

  template <class Body>
  static FROND_INLINE void for_lanes(Span entries, const Body& body) {
    for (Offset e = Offset{entries.begin} + lane_id(); e < entries.end; e += warp_size) {
      body(static_cast<Index>(e));
    }
  }

  static FROND_INLINE S times_zero(const T* values, Span entries) {
    S sum = 0;
    for_lanes(entries, [&](Index e) { sum += load(values + e) * S(0); });
    return sum;
  }

  const RowElimination<T>& job_;
  Recipe recipe_;
  Index i_;
  Span lower_;
  Span upper_;
};

// After a bad pivot the other rows are only marked as done.
template <class T>
__global__ void __launch_bounds__(row_block_threads)
    eliminate(RowElimination<T> job, Attempt attempt) {
  for_each_in_order(&job.state->ticket, job.n, [&](Index i) {
    const RowEliminator<T> row(job, attempt.recipe, i);
    const unsigned sound = *static_cast<volatile unsigned*>(&job.state->sound);
    if (from_lane(sound, 0) != 0) row.eliminate(attempt.least_pivot);
    __syncwarp();
    if (lane_id() != 0) return;
    __threadfence();
    *static_cast<volatile Index*>(job.done + i) = 1;
  });
}

}  // namespace

template <class T>
void eliminate_rows(const RowElimination<T>& job, const Csr<T>& a, const Attempt& attempt,
                    Index blocks, Stream stream) {
  launch(load_rows<T>, cover(Offset{job.n} * loading_lanes, row_block_threads), stream, job, a,
         attempt);
  launch(eliminate<T>, {dim3(blocks), row_block_threads}, stream, job, attempt);
}

#define FROND_INSTANTIATE(T)                                                                   \
  template void eliminate_rows(const RowElimination<T>&, const Csr<T>&, const Attempt&, Index, \
                               Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
