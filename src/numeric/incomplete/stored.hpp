// Sparse triangular factors in host memory, and the two things that are done with them.
#pragma once

#include "numeric/incomplete/chunks.hpp"
#include "numeric/incomplete/factors.hpp"

namespace frond::detail::host {

template <class T>
struct StoredFactors {
  const IncompletePlan& plan;
  const ChunkSchedule& schedule;
  T* lower;
  T* upper;
  T* inverse;  // of D
  Array<char> lower_shifted;
  Array<char> upper_shifted;
};

// Marks the short rows whose columns are each one more than those of the row before.
Array<char> find_shifted_rows(const Pattern& triangle);

// `position` inverts the order of the columns. `rows` has room for n values on each thread of the
// team, or on one if the schedule has no more.
template <class T>
Breakdown eliminate_rows(const StoredFactors<T>& factors, const Csr<T>& a, const Index* position,
                         const Attempt& attempt, T* rows, Progress& progress);

// A column in the caller's numbering, of which `order[i]` is row i. Null is the plan's numbering.
template <class T>
struct Numbered {
  T* data = nullptr;
  const Index* order = nullptr;

  T& operator[](Offset i) const { return data[order ? order[i] : i]; }
};

// Solves one triangle for b. The result goes to x, in the plan's numbering, and to `copy` if that
// is set. b may be x. Under `neumann`, `spare` holds 2 n values.
template <class T>
void solve_triangle(const StoredFactors<T>& factors, const TriangleSolve& pass,
                    const Inversion& inversion, Numbered<const T> b, T* x, Numbered<T> copy,
                    T* spare, std::byte* flags);

}  // namespace frond::detail::host
