// SuiteSparse's CHOLMOD, for positive definite matrices. The one setting is ordering (amd, metis);
// without it CHOLMOD tries AMD, and METIS too if the fill is high.
#include "harness/solver.hpp"

#include <cholmod.h>

namespace bench {
namespace {

class Cholmod final : public Solver {
 public:
  Cholmod(const Traits& traits, const Settings& settings) {
    if (traits.kind != Kind::cholesky) throw Declined("not positive definite");
    cholmod_start(&common_);
    common_.print = 0;
    if (const auto ordering = settings.find("ordering"); ordering != settings.end()) {
      common_.nmethods = 1;
      common_.method[0].ordering = ordering->second == "amd" ? CHOLMOD_AMD : CHOLMOD_METIS;
    }
    a_.xtype = traits.complex ? CHOLMOD_COMPLEX : CHOLMOD_REAL;
  }

  ~Cholmod() override {
    cholmod_free_dense(&y_, &common_);
    cholmod_free_dense(&e_, &common_);
    cholmod_free_factor(&factor_, &common_);
    cholmod_finish(&common_);
  }

  [[nodiscard]] Layout layout() const override { return {.upper = true, .by_columns = true}; }

  void attach(const Input& input) override {
    a_.nrow = a_.ncol = input.n;
    a_.nzmax = input.nnz;
    a_.p = input.offsets;
    a_.i = input.indices;
    a_.x = input.values;
    a_.stype = a_.sorted = a_.packed = 1;
    a_.itype = CHOLMOD_INT;
    a_.dtype = CHOLMOD_DOUBLE;
  }

  void analyse() override {
    factor_ = cholmod_analyze(&a_, &common_);
    check("analysis");
  }

  void factor() override {
    cholmod_factorize(&a_, factor_, &common_);
    check("factorization");
  }

  // CHOLMOD writes into a solution of the right shape, and keeps its workspace between calls.
  void solve(double* b, double* x, int columns) override {
    cholmod_dense right = dense(b, columns);
    cholmod_dense solution = dense(x, columns);
    cholmod_dense* handle = &solution;
    cholmod_solve2(CHOLMOD_A, factor_, &right, nullptr, &handle, nullptr, &y_, &e_, &common_);
    check("solve");
  }

  [[nodiscard]] Details details() const override {
    return {.version = "CHOLMOD " + std::to_string(CHOLMOD_MAIN_VERSION) + "." +
                       std::to_string(CHOLMOD_SUB_VERSION),
            .factor_nnz = static_cast<std::int64_t>(common_.lnz),
            .remarks = factor_->ordering == CHOLMOD_AMD ? "amd" : "metis"};
  }

 private:
  [[nodiscard]] cholmod_dense dense(double* values, int columns) const {
    cholmod_dense block{};
    block.nrow = block.d = a_.nrow;
    block.ncol = columns;
    block.nzmax = a_.nrow * columns;
    block.x = values;
    block.xtype = a_.xtype;
    block.dtype = CHOLMOD_DOUBLE;
    return block;
  }

  void check(const std::string& what) const {
    if (common_.status < CHOLMOD_OK || common_.status == CHOLMOD_NOT_POSDEF) {
      throw std::runtime_error(what + ": CHOLMOD status " + std::to_string(common_.status));
    }
  }

  cholmod_common common_{};
  cholmod_sparse a_{};
  cholmod_factor* factor_ = nullptr;
  cholmod_dense* y_ = nullptr;
  cholmod_dense* e_ = nullptr;
};

}  // namespace

std::unique_ptr<Solver> make_solver(const Traits& traits, const Settings& settings) {
  return std::make_unique<Cholmod>(traits, settings);
}

}  // namespace bench
