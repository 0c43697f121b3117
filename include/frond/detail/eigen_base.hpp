// What the two classes of <frond/eigen.hpp> share: the analysis and the factorization of an Eigen
// matrix, and the outcome of the last call.
#pragma once

#include <frond/error.hpp>
#include <frond/factorization.hpp>

#include <Eigen/SparseCore>

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace frond::detail {

// A packed copy of the entries that a solver reads, by columns or by rows.
template <Scalar T>
struct EigenEntries {
  std::vector<Eigen::Index> offsets;
  std::vector<Eigen::Index> indices;
  std::vector<T> values;
};

template <Scalar T, int Order, int UpLo, class Sparse>
EigenEntries<T> read_entries(const Eigen::SparseMatrixBase<Sparse>& given) {
  if (given.rows() != given.cols()) {
    throw Error(ErrorCode::invalid_argument, "the matrix is " + std::to_string(given.rows()) +
                                                 " by " + std::to_string(given.cols()) +
                                                 ", but must be square");
  }
  using Stored = Eigen::Ref<const Eigen::SparseMatrix<T, Order, typename Sparse::StorageIndex>>;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it may have to convert
  const Stored a(given.derived());
  EigenEntries<T> entries{{0}, {}, {}};
  entries.indices.reserve(a.nonZeros());
  entries.values.reserve(a.nonZeros());
  for (Eigen::Index outer = 0; outer < a.outerSize(); ++outer) {
    for (typename Stored::InnerIterator entry(a, outer); entry; ++entry) {
      if (UpLo == Eigen::Lower && entry.row() < entry.col()) continue;
      if (UpLo == Eigen::Upper && entry.row() > entry.col()) continue;
      entries.indices.push_back(entry.index());
      entries.values.push_back(entry.value());
    }
    entries.offsets.push_back(std::ssize(entries.indices));
  }
  return entries;
}

// `Derived` has `prepare()`, which is called with each new set of factors, `solve_block(b, x)`, and
// `checks_solves`, which says whether that checks its answer.
template <class Derived, class Sparse, int UpLo>
class EigenBase : public Eigen::SparseSolverBase<Derived> {
  static_assert(UpLo == Eigen::Lower || UpLo == Eigen::Upper ||
                UpLo == (Eigen::Lower | Eigen::Upper));

 public:
  using MatrixType = Sparse;
  using Scalar = typename Sparse::Scalar;
  using RealScalar = typename Sparse::RealScalar;
  using StorageIndex = typename Sparse::StorageIndex;
  enum { ColsAtCompileTime = Eigen::Dynamic, MaxColsAtCompileTime = Eigen::Dynamic };

  // `analyzePattern` and `compute` read both. `factorize` reads again the options that can change.
  Options& options() { return options_; }
  Context& context() { return context_; }

  // Whether a singular matrix may be solved with as if it had an inverse. Set it before factoring.
  Derived& set_generalized_inverse(bool allowed) {
    generalized_inverse_ = allowed;
    return this->derived();
  }

  // Reads no values.
  template <class A>
  Derived& analyzePattern(const Eigen::SparseMatrixBase<A>& a) {
    attempt([&] {
      const Entries entries = start(a);
      factors_.emplace(Analysis(pattern(), options_, context_));
      return Status();
    });
    return this->derived();
  }

  // Refuses a pattern other than the one analysed.
  template <class A>
  Derived& factorize(const Eigen::SparseMatrixBase<A>& a) {
    usable_ = false;
    attempt([&] {
      if (!factors_) refuse("`factorize` needs an `analyzePattern` that succeeded");
      const Entries entries = read_entries<Scalar, order, UpLo>(a);
      if (entries.offsets != offsets_ || entries.indices != indices_) {
        refuse("the pattern is not the one that was analysed");
      }
      factors_->set_options(options_);
      return factor(entries.values);
    });
    return this->derived();
  }

  // Both steps, with an analysis that sees the values.
  template <class A>
  Derived& compute(const Eigen::SparseMatrixBase<A>& a) {
    attempt([&] {
      const Entries entries = start(a);
      factors_.emplace(Analysis(MatrixView<Scalar>(pattern(), entries.values), options_, context_));
      return factor(entries.values);
    });
    return this->derived();
  }

  // Of the last call, solves included. The message is empty after a success.
  [[nodiscard]] Eigen::ComputationInfo info() const { return outcome().info; }
  [[nodiscard]] std::string message() const { return outcome().message; }

  // The last solve's estimate of max |x - exact| / max |x|, or NaN where it had no need of one.
  [[nodiscard]] double forward_error() const { return outcome().forward_error; }
  // The same on request, for a dense solution `x`. It needs exact factors, and throws without.
  template <class B, class X>
  [[nodiscard]] double forward_error(const Eigen::MatrixBase<B>& b,
                                     const Eigen::MatrixBase<X>& x) const {
    return factorization().forward_error(view_of(b.derived()), view_of(x.derived()));
  }

  [[nodiscard]] Eigen::Index rows() const { return rows_; }
  [[nodiscard]] Eigen::Index cols() const { return columns_; }

  // For the report, the inertia, transposed solves and the rest. Throws if there is no analysis.
  [[nodiscard]] const Factorization<Scalar>& factorization() const {
    if (!factors_) refuse("no pattern has been analysed");
    return *factors_;
  }

  // Eigen's expression `solve(b)` calls these. Where there is no answer, x is NaN.
  template <class B, class X>
  void _solve_impl(const Eigen::MatrixBase<B>& b, Eigen::MatrixBase<X>& x) const {
    Dense result = unknown(b.cols());
    solve_if_usable([&] { return solve_dense(b.derived(), result); });
    x = result;
  }

  template <class B, class X>
  void _solve_impl(const Eigen::SparseMatrixBase<B>& b, Eigen::SparseMatrixBase<X>& x) const {
    const Eigen::SparseMatrix<Scalar, Eigen::ColMajor, typename X::StorageIndex> given = b;
    Eigen::SparseMatrix<Scalar, Eigen::ColMajor, typename X::StorageIndex> result(cols(), b.cols());
    Outcome all{Eigen::Success, {}};  // the first failure, and the worst estimate
    for (Eigen::Index first = 0; first < b.cols(); first += panel_width) {
      const Eigen::Index width = std::min(panel_width, b.cols() - first);
      Dense panel = unknown(width);
      solve_if_usable([&] { return solve_dense(Dense(given.middleCols(first, width)), panel); });
      result.middleCols(first, width) = panel.sparseView();
      const double worst = std::fmax(all.forward_error, forward_error());
      if (all.info == Eigen::Success) all = outcome();
      all.forward_error = worst;
    }
    if (b.cols() > 0) record(all);
    x.derived() = result;
  }

 protected:
  EigenBase(const Options& options, Context context)
      : options_(options), context_(std::move(context)) {
    this->m_isInitialized = true;  // a solve that comes too early is reported by `info`
  }

  [[noreturn]] static void refuse(const std::string& reason) {
    throw Error(ErrorCode::invalid_argument, reason);
  }

 private:
  using Entries = EigenEntries<Scalar>;
  using Dense = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor>;
  struct Outcome {
    Eigen::ComputationInfo info;
    std::string message;
    double forward_error = std::numeric_limits<double>::quiet_NaN();
  };

  static constexpr int order = Sparse::IsRowMajor ? Eigen::RowMajor : Eigen::ColMajor;
  // How many columns of a sparse right-hand side are made dense at a time.
  static constexpr Eigen::Index panel_width = 32;

  // Drops all that is known of the last matrix, and keeps this one's pattern.
  template <class A>
  Entries start(const Eigen::SparseMatrixBase<A>& a) {
    usable_ = false;
    factors_.reset();
    rows_ = a.rows();
    columns_ = a.cols();
    Entries entries = read_entries<Scalar, order, UpLo>(a);
    offsets_ = std::move(entries.offsets);
    indices_ = std::move(entries.indices);
    return entries;
  }

  [[nodiscard]] PatternView pattern() const {
    const PatternView all(Sparse::IsRowMajor ? Format::csr : Format::csc, rows_, offsets_,
                          indices_);
    return UpLo == (Eigen::Lower | Eigen::Upper) ? all : all.stored_as(Storage::hermitian_half);
  }

  Status factor(const std::vector<Scalar>& values) {
    Status status = factors_->factor(values);
    const bool singular =
        status.code() == StatusCode::singular && factors_->report().fill_level() < 0;
    if (!status && !singular) return status;
    this->derived().prepare();
    usable_ = true;
    no_inverse_ = singular && !generalized_inverse_ ? status : Status();
    return no_inverse_;
  }

  [[nodiscard]] Dense unknown(Eigen::Index width) const {
    return Dense::Constant(cols(), width, std::numeric_limits<RealScalar>::quiet_NaN());
  }

  // An expression is evaluated into the argument, so the view lasts only to the statement's end.
  static DenseView<const Scalar> view_of(const Eigen::Ref<const Dense>& block) {
    return {block.data(), block.rows(), block.cols(), block.outerStride()};
  }

  // Eigensolvers and Krylov methods never look at `info` after a solve. So singular factors give
  // NaN for any answer that has not passed a check, unless a generalized inverse was asked for.
  Status solve_dense(const Eigen::Ref<const Dense>& b, Dense& x) const {
    if (!no_inverse_ && !Derived::checks_solves) return no_inverse_;
    Status status = this->derived().solve_block(view_of(b), dense(x.data(), x.rows(), x.cols()));
    if (!no_inverse_ && !status) x = unknown(x.cols());
    return status;
  }

  // Without factors, the reason why there are none stays in place.
  template <class Body>
  void solve_if_usable(const Body& body) const {
    if (usable_) return attempt(body);
    if (info() == Eigen::Success) record({Eigen::InvalidInput, "no matrix has been factorized"});
  }

  [[nodiscard]] Outcome outcome_of(const Status& status) const {
    if (status) return {Eigen::Success, {}, status.forward_error()};
    const char* advice =
        usable_ && !no_inverse_
            ? "; there is no inverse, and set_generalized_inverse(true) allows a generalized one"
            : "";
    return {Eigen::NumericalIssue, status.message() + advice, status.forward_error()};
  }

  // Eigen has no outcome for a lack of memory, a device's fault or a cancellation: they are thrown.
  template <class Body>
  void attempt(const Body& body) const {
    try {
      record(outcome_of(body()));
    } catch (const Error& error) {
      record({Eigen::InvalidInput, error.what()});
      if (error.code() != ErrorCode::invalid_argument) throw;
    } catch (...) {
      record({Eigen::InvalidInput, {}});
      throw;
    }
  }

  // Solves are const, and may run in several threads at once.
  [[nodiscard]] Outcome outcome() const {
    const std::lock_guard lock(mutex_);
    return outcome_;
  }
  void record(Outcome outcome) const {
    const std::lock_guard lock(mutex_);
    outcome_ = std::move(outcome);
  }

  Options options_;
  Context context_;
  Eigen::Index rows_ = 0;
  Eigen::Index columns_ = 0;
  std::vector<Eigen::Index> offsets_;
  std::vector<Eigen::Index> indices_;
  std::optional<Factorization<Scalar>> factors_;
  bool usable_ = false;
  bool generalized_inverse_ = false;
  Status no_inverse_;  // a failure while the factors are singular and may not stand for an inverse
  mutable std::mutex mutex_;
  mutable Outcome outcome_{Eigen::Success, {}};
};

}  // namespace frond::detail
