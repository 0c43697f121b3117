// A test with a folder of its own, and matrices as plain rows for comparing.
#pragma once

#include <frond/error.hpp>
#include <frond/io.hpp>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <complex>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

namespace frond::test {

using Complex = std::complex<double>;
using Path = std::filesystem::path;
using Rows = std::vector<std::vector<Complex>>;
using ::testing::HasSubstr;

template <class T>
Rows rows_of(const Matrix<T>& a) {
  Rows rows(a.n(), std::vector<Complex>(a.n()));
  for (int i = 0; i < a.n(); ++i) {
    for (int k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k) {
      rows[i][a.columns()[k]] = a.values()[k];
    }
  }
  return rows;
}

template <class T>
Rows rows_of(const DenseMatrix<T>& x) {
  Rows rows(x.rows());
  for (int i = 0; i < x.rows(); ++i) {
    for (int j = 0; j < x.columns(); ++j) rows[i].emplace_back(x(i, j));
  }
  return rows;
}

// The sum of a_ij (1 + i + 3j), which changes if an entry moves or the matrix is transposed.
template <class T>
Complex checksum(const Matrix<T>& a) {
  Complex sum = 0;
  for (int i = 0; i < a.n(); ++i) {
    for (int k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k) {
      sum += a.values()[k] * (1.0 + i + 3 * a.columns()[k]);
    }
  }
  return sum;
}

inline std::string contents(const Path& path) {
  std::ifstream in(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  EXPECT_THAT(text, HasSubstr(std::string(from)));
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// The message of the error that `call` must throw.
template <class Call>
std::string message_of(const Call& call, ErrorCode code = ErrorCode::bad_file) {
  try {
    call();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code);
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

class FileTest : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string name = ::testing::TempDir() + "frond-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder_ = name;
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] Path path(const std::string& name) const { return folder_ / name; }

  Path save(const std::string& bytes, const std::string& name = "input") {
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }

  Rows matrix(const std::string& bytes) { return rows_of(read_matrix<Complex>(save(bytes))); }
  Rows vectors(const std::string& bytes) { return rows_of(read_dense<Complex>(save(bytes))); }
  std::string refusal(const std::string& bytes) {
    return message_of([&] { read_any_matrix(save(bytes)); });
  }

 private:
  Path folder_;
};

}  // namespace frond::test
