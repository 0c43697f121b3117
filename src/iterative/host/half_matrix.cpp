#include "iterative/host/half_matrix.hpp"

#include <array>
#include <vector>

#include "core/scan.hpp"
#include "numeric/dense/vectorized.hpp"

namespace frond::detail::iterative {
namespace {

// Below this the whole matrix stays in a cache, and mirroring costs more than it saves.
constexpr std::size_t least_bytes = 4 << 20;
constexpr Index sample_rows = 1200;

// A group's indices are these three counts, then its mirrored columns, then its others.
constexpr Index header = 3;

// The rows of one thread.
template <class S>
struct Run {
  const Csr<S>& a;
  Index begin;
  Index end;

  // Whether the diagonal block is Hermitian, and the rows are sorted without duplicates.
  [[nodiscard]] bool hermitian() const {
    Array<Index> next(end - begin);  // each row's first entry right of the diagonal not yet met
    const auto column_at = [&](Index i) {
      return next[i - begin] < a.offsets[i + 1] ? a.columns[next[i - begin]] : a.n;
    };
    for (Index i = begin; i < end; ++i) {
      const Index* first = a.columns + a.offsets[i];
      const Index* last = a.columns + a.offsets[i + 1];
      if (std::adjacent_find(first, last, std::greater_equal()) != last) return false;
      Index entry = place(i, begin);
      for (; entry < a.offsets[i + 1] && a.columns[entry] < i; ++entry) {
        const Index j = a.columns[entry];
        if (column_at(j) != i || a.values[next[j - begin]++] != conjugate(a.values[entry]))
          return false;
      }
      next[i - begin] = entry + (entry < a.offsets[i + 1] && a.columns[entry] == i ? 1 : 0);
    }
    for (Index i = begin; i < end; ++i) {
      if (column_at(i) < end) return false;
    }
    return true;
  }

  // The first entry of a row at or beyond a column.
  [[nodiscard]] Index place(Index row, Index column) const {
    return std::lower_bound(a.columns + a.offsets[row], a.columns + a.offsets[row + 1], column) -
           a.columns;
  }

  struct Share {
    Index begin;
    Index end;
  };
  // The entries of a group's first row that are kept: first those that are mirrored.
  [[nodiscard]] std::array<Share, 4> kept(Index row, Index rows) const {
    return {{{place(row, begin), place(row, row)},
             {a.offsets[row], place(row, begin)},
             {place(row, row), place(row, row + rows)},
             {place(row, end), a.offsets[row + 1]}}};
  }

  void pack(const std::shared_ptr<Executor>& host, Buffer<Index>& indices,
            Buffer<S>& values) const {
    Offset index_count = 0;
    Offset value_count = 0;
    for_each_group(a, begin, end, [&](Index row, Index rows) {
      index_count += header;
      for (const Share range : kept(row, rows)) {
        index_count += range.end - range.begin;
        value_count += Offset{range.end - range.begin} * rows;
      }
    });
    indices = Buffer<Index>(host, index_count);
    values = Buffer<S>(host, value_count);

    Index* index = indices.data();
    S* value = values.data();
    for_each_group(a, begin, end, [&](Index row, Index rows) {
      const Index length = a.offsets[row + 1] - a.offsets[row];
      const auto ranges = kept(row, rows);
      Index* counts = std::exchange(index, index + header);
      for (const Share range : ranges) {
        for (Index entry = range.begin; entry < range.end; ++entry) {
          *index++ = a.columns[entry];
          for (Index i = 0; i < rows; ++i) *value++ = a.values[entry + i * length];
        }
      }
      counts[0] = rows;
      counts[1] = ranges[0].end - ranges[0].begin;
      counts[2] = static_cast<Index>(index - counts) - header;
    });
  }
};

template <int Rows, class S>
void multiply_group(Index row, const Index* indices, const S* values, const S* x, S* y) {
  const Index* columns = indices + header;
  S own[Rows];
  S sums[Rows];
  for (int i = 0; i < Rows; ++i) own[i] = x[row + i];
  for (S& sum : sums) sum = 0;
  for (Offset k = 0; k < indices[1]; ++k, values += Rows) {
    const S operand = x[columns[k]];
    S mirrored = y[columns[k]];
    for (int i = 0; i < Rows; ++i) {
      sums[i] += values[i] * operand;
      mirrored += conjugate(values[i]) * own[i];
    }
    y[columns[k]] = mirrored;
  }
  for (Offset k = indices[1]; k < indices[2]; ++k, values += Rows) {
    for (int i = 0; i < Rows; ++i) sums[i] += values[i] * x[columns[k]];
  }
  for (int i = 0; i < Rows; ++i) y[row + i] = sums[i];
}

template <class T>
class HalfMatrix final : public HostProduct<T> {
  using S = Number<T>;

 public:
  HalfMatrix(const std::shared_ptr<Executor>& host, const Csr<S>& a, Index grain)
      : HostProduct<T>(*host, a, grain), runs_(divide_up<Offset>(a.n, grain)) {
    parallel_for(a.n, grain, [&](Index begin, Index end) {
      Packed& run = runs_[begin / grain];
      Run<S>{a, begin, end}.pack(host, run.indices, run.values);
    });
  }

  void multiply_rows(Index begin, Index end, const S* x, S* y) const override {
    const Packed& run = runs_[begin / this->grain()];
    host::vectorized([&] {
      const Index* indices = run.indices.data();
      const S* values = run.values.data();
      for (Index row = begin; row < end;) {
        const Index rows = indices[0];
        if (rows == 1) multiply_group<1>(row, indices, values, x, y);
        if (rows == 2) multiply_group<2>(row, indices, values, x, y);
        if (rows == 3) multiply_group<3>(row, indices, values, x, y);
        if (rows == 4) multiply_group<4>(row, indices, values, x, y);
        row += rows;
        values += Offset{rows} * indices[2];
        indices += header + indices[2];
      }
    });
  }

 private:
  struct Packed {
    Buffer<Index> indices;
    Buffer<S> values;  // by the columns of each group
  };
  std::vector<Packed> runs_;
};

}  // namespace

template <class T>
std::unique_ptr<HostProduct<T>> pack_half(const std::shared_ptr<Executor>& host,
                                          const Csr<Number<T>>& a) {
  if (a.nnz * sizeof(T) < least_bytes || a.n < 2 * sample_rows) return nullptr;
  Index groups = 0;
  for_each_group(a, a.n / 2, a.n / 2 + sample_rows, [&](Index, Index) { ++groups; });
  if (3 * groups > 2 * sample_rows) return nullptr;

  const auto grain = static_cast<Index>(divide_up<Offset>(a.n, host->context().threads()));
  const auto hermitian = [&](Index k) {
    const Index begin = k * grain;
    return Run<Number<T>>{a, begin, begin + std::min(grain, a.n - begin)}.hermitian();
  };
  if (!holds_for_all(static_cast<Index>(divide_up<Offset>(a.n, grain)), 1, hermitian))
    return nullptr;
  return std::make_unique<HalfMatrix<T>>(host, a, grain);
}

#define FROND_INSTANTIATE(T)                                                              \
  template std::unique_ptr<HostProduct<T>> pack_half<T>(const std::shared_ptr<Executor>&, \
                                                        const Csr<Number<T>>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::iterative
