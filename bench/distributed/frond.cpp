// Frond across MPI ranks, on one thread each. A setting is one of its options, `gpu=true` for
// subtrees on the GPU, or `alone=true` for the library of one process, with which the memory of the
// ranks is compared.
#include "solver.hpp"

#include <frond/distributed.hpp>

#include <optional>

namespace bench::distributed {
namespace {

template <class T, bool Alone>
class Frond final : public Solver {
 public:
  Frond(const Rows& rows, Settings settings) : rows_(rows) {
    options_.kind(rows.traits.kind);
    on_gpu_ = settings.erase("gpu") > 0;
    for (const auto& [name, value] : settings) options_.set(name, value);
  }

  void analyse() override {
    const auto a = frond::csr(rows_.a.n(), rows_.a.offsets, rows_.a.columns, values());
    if constexpr (Alone) {
      factors_.emplace(frond::Analysis(a, options_, frond::Context::cpu().with_threads(1)));
    } else {
      factors_.emplace(MPI_COMM_WORLD, a, options_,
                       (on_gpu_ ? frond::Context::gpu() : frond::Context::cpu()).with_threads(1));
    }
  }
  void factor() override { check(factors_.value().factor(values())); }
  void solve(std::span<const double> b, std::span<double> x) override {
    check(factors_.value().solve(frond::dense(reinterpret_cast<const T*>(b.data()), rows_.a.n()),
                                 frond::dense(reinterpret_cast<T*>(x.data()), rows_.a.n())));
  }
  std::string describe() override {
    const frond::Report report = factors_.value().report();
    std::string notes;
    for (const std::string& note : report.notes()) notes += "\n  " + note;
    return "Frond, " + std::to_string(report.factor_nnz()) + " entries, " +
           std::to_string(report.delayed_pivots()) + " delayed" + notes;
  }

 private:
  [[nodiscard]] std::span<const T> values() const {
    return {reinterpret_cast<const T*>(rows_.a.values.data()), rows_.a.columns.size()};
  }
  static void check(const frond::Status& status) {
    if (!status) throw std::runtime_error(status.message());
  }

  const Rows& rows_;
  frond::Options options_;
  bool on_gpu_;
  std::optional<
      std::conditional_t<Alone, frond::Factorization<T>, frond::distributed::Factorization<T>>>
      factors_;
};

template <class T>
std::unique_ptr<Solver> make(const Rows& rows, Settings settings) {
  if (settings.erase("alone") > 0) return std::make_unique<Frond<T, true>>(rows, settings);
  return std::make_unique<Frond<T, false>>(rows, settings);
}

}  // namespace

std::unique_ptr<Solver> make_solver(const Rows& rows, const Settings& settings) {
  return rows.traits.complex ? make<std::complex<double>>(rows, settings)
                             : make<double>(rows, settings);
}

}  // namespace bench::distributed
