// Chooses the form of each slice of a host matrix, and fills it.
#include <algorithm>
#include <bit>
#include <limits>

#include "core/scan.hpp"
#include "iterative/host/matrix.hpp"

namespace frond::detail::iterative {
namespace {

constexpr Index slice_grain = 32;
constexpr Index entries_in_a_chunk = 32768;  // tens of microseconds of a product

// Whole slices, whose y is still in the cache at their end.
Index chunk_rows(double n, double nnz) {
  const double slices = entries_in_a_chunk * n / (nnz + n + 1) / slice_rows;
  return slice_rows * static_cast<Index>(std::clamp(slices, 4.0, 64.0));
}

using Form = HostSlice::Form;

// A slice's form, and the room that it takes.
struct RowCensus {
  HostSlice slice;
  Offset items;
  Offset values;
};

template <class S>
class SliceReader {
 public:
  SliceReader(const Csr<S>& a, Index slice)
      : a_(a), first_(slice * slice_rows), rows_(std::min(slice_rows, a.n - first_)) {}

  [[nodiscard]] RowCensus survey() const {
    const RowCensus groups = survey_groups();
    const Offset index_bytes = groups.slice.form == Form::narrow_groups ? 2 : 4;
    const Offset budget = groups.items * index_bytes + groups.values * Offset{sizeof(S)};
    // Rows that mostly share their columns have few of them to save.
    if (rows_ < slice_rows || 2 * groups.slice.count <= slice_rows) return groups;

    RowCensus found{{Form::diagonals, 0, 0, 0, 0}, 0, 0};
    const bool fits = for_each_diagonal([&](const HostDiagonal& diagonal, const S* /*values*/) {
      found.items = ++found.slice.count;
      found.values += diagonal.constant ? 1 : slice_rows;
      // Each diagonal reads x and costs a whole slice's arithmetic, however few its entries.
      return diagonal.column >= 0 && diagonal.column <= a_.n - slice_rows &&
             found.items * slice_rows <= 2 * groups.values &&
             found.items * sizeof(HostDiagonal) + found.values * sizeof(S) <= budget;
    });
    return fits ? found : groups;
  }

  void fill(HostDiagonal* diagonals, S* values) const {
    for_each_diagonal([&](const HostDiagonal& diagonal, const S* entries) {
      *diagonals++ = diagonal;
      if (diagonal.constant) {
        *values++ = entries[std::countr_zero(diagonal.rows)];
      } else {
        values = std::copy_n(entries, slice_rows, values);
      }
      return true;
    });
  }

  template <class I>
  void fill(Index base, I* indices, S* values) const {
    for_each_group(a_, first_, first_ + rows_, [&](Index row, Index rows) {
      const Index start = a_.offsets[row];
      const Index count = length(row);
      *indices++ = static_cast<I>(rows);
      *indices++ = static_cast<I>(count);
      for (Index k = 0; k < count; ++k) indices[k] = static_cast<I>(a_.columns[start + k] - base);
      for (Index i = 0; i < rows; ++i) {
        for (Offset k = 0; k < count; ++k) values[k * rows + i] = a_.values[start + i * count + k];
      }
      indices += count;
      values += count * rows;
    });
  }

 private:
  [[nodiscard]] Index length(Index row) const { return a_.offsets[row + 1] - a_.offsets[row]; }

  [[nodiscard]] RowCensus survey_groups() const {
    const Index start = a_.offsets[first_];
    const Index stop = a_.offsets[first_ + rows_];
    Index least = a_.n;
    Index most = 0;
    for (Index entry = start; entry < stop; ++entry) {
      least = std::min(least, a_.columns[entry]);
      most = std::max(most, a_.columns[entry]);
    }
    RowCensus found{{Form::narrow_groups, 0, least, 0, 0}, 0, stop - start};
    for_each_group(a_, first_, first_ + rows_, [&](Index row, Index /*rows*/) {
      ++found.slice.count;
      found.items += Offset{2} + length(row);
      if (std::max(length(row), most - least) > std::numeric_limits<std::uint16_t>::max()) {
        found.slice.form = Form::wide_groups;
      }
    });
    return found;
  }

  // Merges the rows of a whole slice. Unsorted ones only give more diagonals. Returns false as soon
  // as `visit` does.
  template <class Visit>
  bool for_each_diagonal(const Visit& visit) const {
    constexpr Index spent = std::numeric_limits<Index>::max();
    Index next[slice_rows];
    Index heads[slice_rows];
    const auto advance = [&](Index i, Index entry) {
      next[i] = entry;
      heads[i] = entry < a_.offsets[first_ + i + 1] ? a_.columns[entry] - i : spent;
    };
    for (Index i = 0; i < slice_rows; ++i) advance(i, a_.offsets[first_ + i]);
    while (true) {
      HostDiagonal diagonal{0, spent, true};
      for (const Index head : heads) diagonal.column = std::min(diagonal.column, head);
      if (diagonal.column == spent) return true;
      S values[slice_rows];
      S common(0);
      for (Index i = 0; i < slice_rows; ++i) {
        values[i] = 0;
        if (heads[i] != diagonal.column) continue;
        values[i] = a_.values[next[i]];
        if (diagonal.rows == 0) common = values[i];
        diagonal.constant &= values[i] == common;
        diagonal.rows |= std::uint64_t{1} << i;
        advance(i, next[i] + 1);
      }
      if (!visit(diagonal, values)) return false;
    }
  }

  const Csr<S>& a_;
  Index first_;
  Index rows_;
};

}  // namespace

template <class T>
HostMatrix<T>::HostMatrix(const std::shared_ptr<Executor>& host, const Csr<Number<T>>& a)
    : HostProduct<T>(*host, a, chunk_rows(a.n, a.nnz)) {
  const auto count = static_cast<Index>(divide_up<Offset>(a.n, slice_rows));
  const auto surveys = tabulate<RowCensus>(
      count, [&](Index s) { return SliceReader(a, s).survey(); }, slice_grain);
  slices_ = {host, surveys.size()};
  Offset items[3] = {};  // by form
  Offset values = 0;
  for (Index s = 0; s < count; ++s) {
    HostSlice& slice = slices_.data()[s] = surveys[s].slice;
    Offset& used = items[static_cast<int>(slice.form)];
    slice.start = std::exchange(used, used + surveys[s].items);
    slice.values = std::exchange(values, values + surveys[s].values);
  }
  diagonals_ = Buffer<HostDiagonal>(host, items[0]);
  narrow_ = Buffer<std::uint16_t>(host, items[1]);
  wide_ = Buffer<Index>(host, items[2]);
  // A product reads `group_rows` values for each column of a group, however many rows it has.
  values_ = Buffer<Number<T>>(host, values + group_rows);
  std::fill_n(values_.data() + values, group_rows, Number<T>(0));

  for_each_index(count, slice_grain, [&](Index s) {
    const HostSlice& slice = slices_.data()[s];
    const SliceReader reader(a, s);
    Number<T>* place = values_.data() + slice.values;
    if (slice.form == Form::diagonals) {
      reader.fill(diagonals_.data() + slice.start, place);
    } else if (slice.form == Form::narrow_groups) {
      reader.fill(slice.base, narrow_.data() + slice.start, place);
    } else {
      reader.fill(slice.base, wide_.data() + slice.start, place);
    }
  });
}

#define FROND_INSTANTIATE(T) \
  template HostMatrix<T>::HostMatrix(const std::shared_ptr<Executor>&, const Csr<Number<T>>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::iterative
