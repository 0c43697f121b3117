// Matrix files. Every fault throws `bad_file`, naming the file, the place and the cause.
#pragma once

#include <frond/dense.hpp>
#include <frond/sparse.hpp>

#include <complex>
#include <filesystem>
#include <variant>

namespace frond {

using AnyMatrix = std::variant<Matrix<double>, Matrix<std::complex<double>>>;
using AnyDenseMatrix = std::variant<DenseMatrix<double>, DenseMatrix<std::complex<double>>>;

// Reads Matrix Market, Harwell-Boeing, Rutherford-Boeing or PETSc binary, plain or gzipped. A
// complex file is refused for a real `T`.
template <Scalar T>
Matrix<T> read_matrix(const std::filesystem::path& path);
// The same, real or complex as the file is.
AnyMatrix read_any_matrix(const std::filesystem::path& path);

// Reads vectors, one a column, from Matrix Market or from a PETSc binary vector.
template <Scalar T>
DenseMatrix<T> read_dense(const std::filesystem::path& path);
AnyDenseMatrix read_any_dense(const std::filesystem::path& path);

// These write Matrix Market with round-trip precision. On failure an existing file stays as it was.
template <Scalar T>
void write_matrix(const std::filesystem::path& path, const Matrix<T>& a);
template <Scalar T>
void write_dense(const std::filesystem::path& path, const DenseMatrix<T>& x);

}  // namespace frond
