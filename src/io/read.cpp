// Reads a file of any format, told by its content, and assembles its entries.
#include <frond/io.hpp>

#include <cmath>

#include "io/entries.hpp"
#include "io/rows.hpp"

namespace frond {
namespace detail::io {
namespace {

using Path = std::filesystem::path;
using Complex = std::complex<double>;

constexpr std::size_t banner_search_bytes = 1 << 14;  // room for comments above the banner
constexpr Index parallel_entries = 200'000;           // fewer take milliseconds on one thread

Entries read_entries(const Path& path, Shape shape) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  Source source(path);
  if (source.peek(3) == byte_order_mark) source.take(3);
  const std::string_view start = source.peek(banner_search_bytes);
  if (start.empty()) source.fail("the file is empty");
  if (is_petsc(start)) return read_petsc(source, shape);
  if (is_matrix_market(start)) return read_matrix_market(source, shape);
  return read_rutherford_boeing(source, shape);
}

Complex mirror(Complex value, Symmetry symmetry) {
  if (symmetry == Symmetry::hermitian) return std::conj(value);
  return symmetry == Symmetry::skew_symmetric ? -value : value;
}

// A file with a symmetry may use either triangle or some of each, but a pair of mirror images could
// be meant as one entry or as two to be summed.
void refuse_mirror_images(const Path& path, const Entries& e) {
  const Groups by_lesser(e.rows, e.size(),
                         [&](Index k) { return std::min(e.row[k], e.column[k]); });
  std::vector<Index> last_with_greater(e.rows, none);
  for (const Index k : by_lesser.items()) {
    const Index i = e.row[k];
    const Index j = e.column[k];
    const Index last = std::exchange(last_with_greater[std::max(i, j)], k);
    if (i != j && last != none && e.row[last] == j && e.column[last] == i) {
      refuse(path, e.line_of(k),
             "entries " + e.name(j, i) + " and " + e.name(i, j) +
                 " are both given, but the header declares a symmetry: list one triangle, not "
                 "both triangles, or declare the matrix general");
    }
  }
}

// Appends the entries that the symmetry implies.
void expand_symmetry(const Path& path, Entries& e) {
  if (e.symmetry == Symmetry::general) return;
  const Index listed = e.size();
  Offset above = 0;
  Offset below = 0;
  for (Index k = 0; k < listed; ++k) {
    above += e.row[k] < e.column[k];
    below += e.row[k] > e.column[k];
    if (e.row[k] == e.column[k] && e.value(k) != mirror(e.value(k), e.symmetry)) {
      refuse(path, e.line_of(k),
             "the diagonal entry " + e.name(e.row[k], e.row[k]) +
                 (e.symmetry == Symmetry::hermitian ? " of a Hermitian matrix must be real"
                                                    : " of a skew-symmetric matrix must be zero"));
    }
  }
  if (above > 0 && below > 0) refuse_mirror_images(path, e);
  const Offset total = listed + above + below;
  if (total > max_count) {
    refuse(path, 0,
           "both triangles have " + std::to_string(total) + " entries, over the limit of " +
               std::to_string(max_count));
  }
  e.row.reserve(total);
  e.column.reserve(total);
  e.parts.reserve(total * e.parts_each());
  for (Index k = 0; k < listed; ++k) {
    if (e.row[k] == e.column[k]) continue;
    const Complex value = mirror(e.value(k), e.symmetry);
    e.row.push_back(e.column[k]);
    e.column.push_back(e.row[k]);
    e.parts.push_back(value.real());
    if (e.complex) e.parts.push_back(value.imag());
  }
}

template <class T>
T value_as(const Entries& e, Index k) {
  if constexpr (is_complex<T>) {
    return T(e.value(k));
  } else {
    return static_cast<T>(e.parts[k]);
  }
}

template <class T>
void prepare(const Path& path, Entries& e) {
  if (e.complex && !is_complex<T>) {
    refuse(path, 0, "the values are complex, but real ones were asked for");
  }
  expand_symmetry(path, e);
}

// Finite values can still overflow, as a sum of duplicates or in single precision.
template <class T>
void check_range(const Path& path, const Entries& e, Index i, Index j, T value) {
  if (std::isfinite(std::real(value)) && std::isfinite(std::imag(value))) return;
  refuse(path, 0,
         "entry " + e.name(i, j) + " is not finite in " +
             (sizeof(Real<T>) == sizeof(float) ? "single" : "double") + " precision");
}

template <class T>
Matrix<T> to_matrix(const Path& path, Entries e) {
  prepare<T>(path, e);
  const Groups by_row(e.rows, e.size(), [&](Index k) { return e.row[k]; });
  Matrix<T> a;
  with_threads(e.size() < parallel_entries ? 1 : default_thread_count(), [&] {
    a = build_rows<T>(e.rows, e.dense ? Zeros::drop : Zeros::keep, [&](Index i, Row<T>& row) {
      for (const Index k : by_row[i]) row.add(e.column[k], value_as<T>(e, k));
    });
  });
  for (Index i = 0; i < e.rows; ++i) {
    for (Index k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k) {
      check_range(path, e, i, a.columns()[k], a.values()[k]);
    }
  }
  return a;
}

template <class T>
DenseMatrix<T> to_dense(const Path& path, Entries e) {
  prepare<T>(path, e);
  DenseMatrix<T> x(e.rows, e.columns);
  for (Index k = 0; k < e.size(); ++k) {
    T& value = x(e.row[k], e.column[k]);
    value = e.dense ? value_as<T>(e, k) : value + value_as<T>(e, k);
    check_range(path, e, e.row[k], e.column[k], value);
  }
  return x;
}

}  // namespace
}  // namespace detail::io

using namespace detail::io;

template <Scalar T>
Matrix<T> read_matrix(const Path& path) {
  return to_matrix<T>(path, read_entries(path, Shape::square));
}

AnyMatrix read_any_matrix(const Path& path) {
  Entries entries = read_entries(path, Shape::square);
  if (entries.complex) return to_matrix<Complex>(path, std::move(entries));
  return to_matrix<double>(path, std::move(entries));
}

template <Scalar T>
DenseMatrix<T> read_dense(const Path& path) {
  return to_dense<T>(path, read_entries(path, Shape::any));
}

AnyDenseMatrix read_any_dense(const Path& path) {
  Entries entries = read_entries(path, Shape::any);
  if (entries.complex) return to_dense<Complex>(path, std::move(entries));
  return to_dense<double>(path, std::move(entries));
}

#define FROND_INSTANTIATE(T)                      \
  template Matrix<T> read_matrix<T>(const Path&); \
  template DenseMatrix<T> read_dense<T>(const Path&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
