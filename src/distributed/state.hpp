// What lies behind a distributed `Factorization`.
#pragma once

#include <frond/factorization.hpp>

#include <optional>

#include "core/outcome.hpp"
#include "distributed/service.hpp"
#include "solver/refinement/success.hpp"

namespace frond::detail::mpi {

// All but the constructor are collective.
template <class T>
class State {
 public:
  State(const Options& options, const Context& context);

  // `ranks` must be set first.
  void analyse(const MatrixView<T>& rows, const Options& options);
  Status factor(DenseView<const T> values);
  Status solve(DenseView<const T> b, DenseView<T> x, Operation operation);
  void apply(DenseView<const T> b, DenseView<T> x, Operation operation);

  // Gives every rank what `question` finds on the first.
  template <class Question>
  auto answer(const Question& question, bool needs_factors = true) {
    if (needs_factors) check_factored();
    decltype(question(*solver_)) value{};
    run([&] { service.lead([&] { value = question(*solver_); }); });
    if constexpr (std::is_trivially_copyable_v<decltype(value)>) {
      ranks.broadcast(value);
    } else {
      ranks.broadcast_list(value);
    }
    return value;
  }
  [[nodiscard]] Report report();

  Ranks ranks;
  Service<T> service;

 private:
  void run(Callback<> body) const { with_threads(context_.threads(), body); }
  void check_factored() const;
  void plan(AnalysisData& data);
  Array<double> choose_kind(AnalysisData& data);
  bool check(DenseView<const T> b, DenseView<const T> x);
  void solve_chunk(DenseView<const T> b, DenseView<T> x, Operation operation, Offset label,
                   StatusData& whole);
  void solve_on_first(DenseView<const T> b, DenseView<T> x, Operation operation, Status& status);
  Status share(const Status& status);

  Context context_;
  std::optional<frond::Factorization<T>> solver_;  // on the first rank
  // What the ranks need in order to settle the usual solve by themselves.
  struct Standing {
    bool usable = false;
    bool plain = false;  // no pivot is null, and no probe has cast doubt
    bool connected = false;
  } standing_;
  Tolerances<T> tolerances_;
};

}  // namespace frond::detail::mpi
