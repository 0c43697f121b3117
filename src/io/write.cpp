// The Matrix Market writers. Each number has the fewest digits that read back as the same double.
#include <frond/io.hpp>

#include <array>
#include <charconv>

#include "core/types.hpp"
#include "io/sink.hpp"

namespace frond {
namespace {

using detail::is_complex;
using detail::io::Sink;

char* append(char* end, std::int64_t number) {
  end = std::to_chars(end, end + 20, number).ptr;
  *end = ' ';
  return end + 1;
}

char* append(char* end, double number) {
  end = std::to_chars(end, end + 24, number).ptr;  // as long as -2.2250738585072014e-308
  *end = ' ';
  return end + 1;
}

char* append(char* end, std::complex<double> number) {
  return append(append(end, number.real()), number.imag());
}

template <class... Numbers>
void write_line(Sink& sink, Numbers... numbers) {
  std::array<char, 50 * sizeof...(numbers)> line;
  char* end = line.data();
  ((end = append(end, numbers)), ...);
  end[-1] = '\n';
  sink.write({line.data(), end});
}

template <class T>
void write_banner(Sink& sink, std::string_view format) {
  sink.write("%%MatrixMarket matrix ");
  sink.write(format);
  sink.write(is_complex<T> ? " complex general\n" : " real general\n");
}

}  // namespace

template <Scalar T>
void write_matrix(const std::filesystem::path& path, const Matrix<T>& a) {
  Sink sink(path);
  write_banner<T>(sink, "coordinate");
  write_line(sink, a.n(), a.n(), a.nnz());
  for (std::int64_t i = 0; i < a.n(); ++i) {
    for (std::int64_t k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k) {
      write_line(sink, i + 1, std::int64_t{a.columns()[k]} + 1, a.values()[k]);
    }
  }
  sink.commit();
}

template <Scalar T>
void write_dense(const std::filesystem::path& path, const DenseMatrix<T>& x) {
  Sink sink(path);
  write_banner<T>(sink, "array");
  write_line(sink, x.rows(), x.columns());
  for (std::int64_t j = 0; j < x.columns(); ++j) {
    for (std::int64_t i = 0; i < x.rows(); ++i) write_line(sink, x(i, j));
  }
  sink.commit();
}

#define FROND_INSTANTIATE(T)                                                  \
  template void write_matrix(const std::filesystem::path&, const Matrix<T>&); \
  template void write_dense(const std::filesystem::path&, const DenseMatrix<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
