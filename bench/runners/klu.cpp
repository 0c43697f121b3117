// SuiteSparse's KLU, for matrices with little fill. The one setting is pivot_tolerance. Later
// factorizations keep the first one's pivots.
#include "harness/solver.hpp"

#include <klu.h>

#include <algorithm>

namespace bench {
namespace {

// KLU has no dense kernels: past this it needs seconds where the others need a fraction of one.
constexpr double most_flops = 4e9;

class Klu final : public Solver {
 public:
  Klu(const Traits& traits, const Settings& settings) : complex_(traits.complex) {
    klu_defaults(&common_);
    if (const auto tolerance = settings.find("pivot_tolerance"); tolerance != settings.end()) {
      common_.tol = std::stod(tolerance->second);
    }
  }

  ~Klu() override {
    (complex_ ? klu_z_free_numeric : klu_free_numeric)(&numeric_, &common_);
    klu_free_symbolic(&symbolic_, &common_);
  }

  [[nodiscard]] Layout layout() const override { return {.by_columns = true}; }
  void attach(const Input& input) override { a_ = input; }

  void analyse() override {
    symbolic_ = klu_analyze(a_.n, a_.offsets, a_.indices, &common_);
    check("analysis");
    if (symbolic_->est_flops > most_flops) throw Declined("too much fill");
  }

  void factor() override {
    if (numeric_ == nullptr) {
      const auto factor = complex_ ? klu_z_factor : klu_factor;
      numeric_ = factor(a_.offsets, a_.indices, a_.values, symbolic_, &common_);
    } else {
      const auto refactor = complex_ ? klu_z_refactor : klu_refactor;
      refactor(a_.offsets, a_.indices, a_.values, symbolic_, numeric_, &common_);
    }
    check("factorization");
  }

  void solve(double* b, double* x, int columns) override {
    std::copy_n(b, std::int64_t{a_.n} * columns * (complex_ ? 2 : 1), x);
    (complex_ ? klu_z_solve : klu_solve)(symbolic_, numeric_, a_.n, columns, x, &common_);
    check("solve");
  }

  [[nodiscard]] Details details() const override {
    return {.version =
                "KLU " + std::to_string(KLU_MAIN_VERSION) + "." + std::to_string(KLU_SUB_VERSION),
            .factor_nnz = std::int64_t{numeric_->lnz} + numeric_->unz + numeric_->nzoff - a_.n,
            .remarks = std::to_string(symbolic_->nblocks) + " blocks"};
  }

 private:
  void check(const std::string& what) const {
    if (common_.status != KLU_OK) {
      throw std::runtime_error(what + ": KLU status " + std::to_string(common_.status));
    }
  }

  bool complex_;
  Input a_;
  klu_common common_{};
  klu_symbolic* symbolic_ = nullptr;
  klu_numeric* numeric_ = nullptr;
};

}  // namespace

std::unique_ptr<Solver> make_solver(const Traits& traits, const Settings& settings) {
  return std::make_unique<Klu>(traits, settings);
}

}  // namespace bench
