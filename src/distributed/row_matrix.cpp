#include "distributed/row_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/message.hpp"
#include "numeric/matrix/inspection.hpp"
#include "numeric/matrix/symmetry.hpp"
#include "solver/open_target.hpp"

namespace frond::detail::mpi {
namespace {

int side_of(Operation operation) {
  return operation == Operation::plain ? 0 : 1;
}

Settings limited_to(std::size_t bytes) {
  Settings settings;
  settings.host_memory_limit = static_cast<std::int64_t>(bytes);
  return settings;
}

}  // namespace

template <class T>
RowMatrix<T>::RowMatrix(Ranks& ranks, const Context& context, std::size_t memory_limit)
    : ranks_(ranks), host_(open_target<T>(context, Device::cpu, limited_to(memory_limit))) {}

template <class T>
void RowMatrix<T>::read(const MatrixView<T>& rows, Kind kind) {
  block_.read(ranks_, rows.pattern());
  InputPattern& input = block_.input;
  const bool pads = kind != Kind::lu && ranks_.any(!input.symmetric());
  std::optional<InputPattern> unpadded;
  ranks_.together([&] {
    if (pads && kind == Kind::automatic) unpadded = input;
    if (pads) pad_to_symmetric(input);
    prepare();
  });
  load(rows.values());
  if (!unpadded) return;
  const ValueFacts facts = inspect(true);
  if (std::min(facts.row_asymmetry, facts.row_non_hermiticity) <= std::sqrt(epsilon<T>)) return;
  ranks_.together([&] {
    input = *std::move(unpadded);
    prepare();
  });
  load(rows.values());
}

template <class T>
void RowMatrix<T>::prepare() {
  local_.emplace(host_, block_.input);
  const TwoWayPattern& pattern = *block_.input.pattern;
  for (const int side : {0, 1}) {
    const Array<Index>& all = (side == 0 ? pattern.by_row : pattern.by_column()).offsets;
    offsets_[side] = tabulate<Index>(block_.order() + 1, [&](Index i) {
      return all[std::clamp(i, block_.own.begin, block_.own.end)];
    });
  }
}

template <class T>
void RowMatrix<T>::check(DenseView<const T> values) const {
  check_values(block_.given, values);
  if (values.memory() != Memory::host) refuse({"the values must lie in host memory"});
}

template <class T>
void RowMatrix<T>::load(DenseView<const T> values) {
  has_norms_ = {};
  const Index count = block_.input.value_count;
  ranks_.together([&] {
    check(values);
    host_.reserve(staged_, count);
  });
  T* const staged = staged_.data();
  block_.ghost_rows.fetch_in_order(ranks_, values.data(), staged);
  const Index lower = block_.ghost_rows.arrivals().starts[ranks_.rank()];
  if (block_.given > 0) {
    std::copy_backward(staged + lower, staged + count - block_.given, staged + count);
    host_.executor()->copy(staged + lower, values.data(), block_.given);
  }
  ranks_.together([&] { local_->load(dense(staged, count), true); });
  if (!block_.input.in_order()) staged_ = {};
}

template <class T>
Csr<T> RowMatrix<T>::own_rows(Operation operation) const {
  Csr<T> a = local_->csr(operation);
  a.offsets = offsets_[side_of(operation)].data();
  return a;
}

template <class T>
ValueFacts RowMatrix<T>::inspect(bool symmetry) {
  const bool mirrored = symmetry && !own_transpose<T>(block_.input);
  const Index* mirror = mirrored ? block_.input.pattern->row_entry.data() : nullptr;
  ValueFacts here = host::inspect(local_->csr(), mirror, true, block_.own);
  // Half storage has nothing to compare, and neither has an empty block.
  if (symmetry && mirror == nullptr)
    here = {.first_not_finite = here.first_not_finite, .positive_diagonal = here.positive_diagonal};
  // The entries have their numbers only once the pattern has been gathered.
  const Index first = block_.entries.starts.empty() ? 0 : block_.entries.starts[ranks_.rank()];
  const double bad = here.first_not_finite == none
                         ? std::numeric_limits<double>::infinity()
                         : first + here.first_not_finite - block_.own_entries().begin;
  std::array<double, 6> all{here.asymmetry,
                            here.non_hermiticity,
                            here.row_asymmetry,
                            here.row_non_hermiticity,
                            here.positive_diagonal ? 0.0 : 1.0,
                            -bad};
  ranks_.raise<double>(all);
  return {std::isinf(all[5]) ? none : static_cast<Index>(-all[5]),
          all[0],
          all[1],
          all[2],
          all[3],
          all[4] == 0};
}

template <class T>
bool RowMatrix<T>::plausibly_definite() {
  bool plausible = true;
  ranks_.together([&] { plausible = detail::plausibly_definite(*local_); });
  return !ranks_.any(!plausible);
}

template <class T>
double RowMatrix<T>::largest_entry() {
  double largest = 0;
  host_.backend().largest(block_.own_entries().size(), values(), {}, {&largest, 1});
  ranks_.raise<double>({&largest, 1});
  return largest;
}

template <class T>
Array<double> RowMatrix<T>::gather(Sizes sizes) {
  Array<double> part;
  Array<double> whole;
  ranks_.together([&] {
    const T* all = local_->csr().values;
    const Range mine = block_.own_entries();
    part = tabulate<double>(mine.size(), [&](Index k) {
      const Wide<T> value = all[mine.begin + k];
      if (sizes == Sizes::magnitudes) return magnitude(value);
      const Wide<T> opposite = all[block_.input.pattern->row_entry[mine.begin + k]];
      return magnitude(value - (sizes == Sizes::differences ? opposite : conjugate(opposite)));
    });
    if (ranks_.is_first()) whole.resize(block_.entries.total());
  });
  ranks_.gather(block_.entries, part.data(), whole.data());
  return whole;
}

// A ghost's norm is the largest number, so that its row weighs nothing.
template <class T>
const Real<T>* RowMatrix<T>::row_norms(Operation operation) {
  Array<R>& norms = norms_[side_of(operation)];
  if (has_norms_[side_of(operation)]) return norms.data();
  ranks_.together([&] { norms.resize(block_.order()); });
  host_.backend().row_norms(own_rows(operation), norms.data());
  std::fill(norms.begin(), norms.begin() + block_.own.begin, std::numeric_limits<R>::max());
  std::fill(norms.begin() + block_.own.end, norms.end(), std::numeric_limits<R>::max());
  has_norms_[side_of(operation)] = true;
  return norms.data();
}

template <class T>
void RowMatrix<T>::diagonal_scale(R* scale) {
  host_.backend().diagonal_scale(own_rows(Operation::plain), scale);
}

template <class T>
int RowMatrix<T>::rescale_rows(Operation operation, const R* row_scale, R* column_scale,
                               const std::array<const Index*, 2>& blocks, R* next) {
  fetch_ghosts(dense(column_scale, block_.order()));
  Csr<T> a = own_rows(operation);
  a.row_block = blocks[0];
  a.column_block = blocks[1];
  double exponent = host_.backend().rescale_rows(a, row_scale, column_scale, next);
  ranks_.raise<double>({&exponent, 1});
  return static_cast<int>(exponent);
}

template <class T>
void RowMatrix<T>::multiply(Operation operation, DenseView<T> x, DenseView<T> y) {
  fetch_ghosts(x);
  host_.backend().multiply(own_rows(operation), x, y);
}

template <class T>
void RowMatrix<T>::residual(Operation operation, double tolerance, DenseView<const T> b,
                            DenseView<T> x, DenseView<T> r, std::span<ResidualNorms> norms) {
  const RowTest<T> test{row_norms(operation), tolerance};
  fetch_ghosts(x);
  ranks_.together([&] { host_.backend().residual(own_rows(operation), test, b, x, r, norms); });
  ranks_.raise(norms);
}

template <class T>
void RowMatrix<T>::doubled_residual(Operation operation, RowTest<T> test, const T* b, T* x, T* r,
                                    R* sizes, std::span<ComponentNorms> norms) {
  test.row_norms = row_norms(operation);
  fetch_ghosts(dense(x, block_.order()));
  host_.backend().doubled_residual(own_rows(operation), test, b, x, r, sizes, norms);
  ranks_.raise(norms);
}

#define FROND_INSTANTIATE(T) template class RowMatrix<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::mpi
