// Inputs for an assembler, and the same sums by a map of scalars.
#pragma once

#include <ostream>
#include <vector>

#include "numeric/executor.hpp"
#include "support/devices.hpp"
#include "support/problems.hpp"

namespace frond::test {

// The values made here are small integers, or pairs of them, so any order of summing is exact.
struct Entry {
  std::int64_t row;
  std::int64_t column;
  Complex value;
  bool operator==(const Entry&) const = default;
};
using EntryList = std::vector<Entry>;
void PrintTo(const Entry& entry, std::ostream* out);

// With rows and columns from `low` up to, but without, `n`.
EntryList random_entries(int count, std::int64_t n, int low = 0, unsigned seed = 1);
EntryList joined(EntryList first, const EntryList& second);
EntryList with_new_values(EntryList entries, unsigned seed);
EntryList with_zeros(EntryList entries);

// Sorted and summed in the order given, less those with a negative index.
EntryList summed(const EntryList& entries);

struct Mesh {
  std::int64_t n;
  int size;
  std::vector<std::int32_t> indices;

  [[nodiscard]] Connectivity view() const { return {indices, size}; }
  // One for each entry of each element's matrix.
  [[nodiscard]] EntryList triplets(unsigned seed = 1) const;
};

// Elements whose indices lie near one another, in a random numbering. Some repeat an index.
Mesh random_mesh(int elements, int size, int n, unsigned seed = 1);

// What is left of the entries in the scalar `T`.
template <Scalar T>
EntryList as(EntryList entries) {
  for (Entry& entry : entries) entry.value = narrow<T>(entry.value);
  return entries;
}

template <Scalar T = Complex>
std::vector<T> values_of(const EntryList& entries) {
  std::vector<T> values;
  values.reserve(entries.size());
  for (const Entry& entry : entries) values.push_back(narrow<T>(entry.value));
  return values;
}

template <Scalar T = Complex, class I = std::int32_t>
struct Triplets {
  Triplets(std::int64_t n, const EntryList& entries) : n(n), values(values_of<T>(entries)) {
    for (const Entry& entry : entries) {
      rows.push_back(static_cast<I>(entry.row));
      columns.push_back(static_cast<I>(entry.column));
    }
  }
  [[nodiscard]] MatrixView<T> view() const { return coo(n, rows, columns, values); }

  std::int64_t n;
  std::vector<I> rows;
  std::vector<I> columns;
  std::vector<T> values;
};

// Reads an assembler's results, in the stream of its context.
class Reader {
 public:
  Reader(Memory memory, const Context& context);

  template <class X>
  std::vector<X> operator()(std::span<const X> array) const {
    std::vector<X> host(array.size());
    executor_->copy(host.data(), array.data(), array.size());
    return host;
  }

  template <Scalar T>
  [[nodiscard]] std::vector<Complex> wide(std::span<const T> values) const {
    const std::vector<T> host = (*this)(values);
    return {host.begin(), host.end()};
  }

  [[nodiscard]] EntryList rows(IndexView offsets, IndexView columns,
                               const std::vector<Complex>& values) const;

 private:
  std::shared_ptr<detail::Executor> executor_;
};

// The diagonal block, in the order it is stored.
template <Scalar T>
EntryList entries_of(const Assembler<T>& assembler, const Context& context = {}) {
  const Reader read(assembler.memory(), context);
  const MatrixView<T> a = assembler.matrix();
  return read.rows(a.pattern().outer(), a.pattern().inner(),
                   read.wide(std::span(a.values().data(), a.values().rows())));
}

}  // namespace frond::test
