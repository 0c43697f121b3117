// The ordering of a pattern, and the structure of its factors: immutable, cheap to copy, safe to
// share between threads, and free of a scalar type. One that a GPU has made keeps memory there, so
// it must end before its context's stream does.
#pragma once

#include <frond/context.hpp>
#include <frond/detail/access.hpp>
#include <frond/options.hpp>
#include <frond/report.hpp>
#include <frond/sparse.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <utility>

namespace frond {

namespace detail {
struct AnalysisData;
}

// The constructors block. They use the context's threads, read device arrays on its stream, and
// take its device as a hint that affects speed alone.
class Analysis {
 public:
  explicit Analysis(const PatternView& pattern, const Options& options = {},
                    const Context& context = {});
  // Values show the symmetry and allow a weighted matching.
  template <Scalar T>
  explicit Analysis(const MatrixView<T>& a, const Options& options = {},
                    const Context& context = {});
  template <Scalar T>
  explicit Analysis(const Matrix<T>& a, const Options& options = {}, const Context& context = {})
      : Analysis(a.view(), options, context) {}
  explicit Analysis(std::shared_ptr<const detail::AnalysisData> data) : data_(std::move(data)) {}

  // The analysis for ILU(k) or IC(k), or for the exact factorization, on the same ordering. Blocks.
  [[nodiscard]] Analysis incomplete(int level) const;
  [[nodiscard]] Analysis exact() const;

  [[nodiscard]] std::int64_t n() const;
  // Column `permutation()[k]`, zero-based, is planned for step k.
  [[nodiscard]] std::span<const std::int32_t> permutation() const;
  [[nodiscard]] const Options& options() const;
  [[nodiscard]] const Context& context() const;
  // Predictions for a factorization in `T` that delays no pivot.
  template <Scalar T = double>
  [[nodiscard]] Report report() const;

 private:
  friend struct detail::Access;
  [[nodiscard]] const std::shared_ptr<const detail::AnalysisData>& data() const { return data_; }

  std::shared_ptr<const detail::AnalysisData> data_;
};

}  // namespace frond
