// A Frond factorization of a sequential PETSc matrix, under PETSc's ordering, levels and shifts.
#pragma once

#include <petscmat.h>

#include <frond/frond.hpp>

#include <optional>
#include <vector>

#include "arrays.hpp"
#include "errors.hpp"

namespace frond::petsc {

class Factor {
 public:
  // `handle` is the PETSc matrix that stands for the factors.
  Factor(Mat handle, MatFactorType type) : handle_(handle), type_(type) {}

  // Later factorizations leave these rows and columns for a Schur complement. Returns their number.
  PetscInt set_interface(IS indices);
  // Null orderings leave the choice to Frond. The analysis waits for the values.
  void prepare(Mat a, IS rows, IS columns, const MatFactorInfo& info);
  // The outcome in PETSc's terms; `status` has Frond's.
  MatFactorError factor(Mat a, const MatFactorInfo& info);
  // Throws if the answer fails its check, since KSPPREONLY would report a flagged one as converged.
  void solve(const Block& b, const Block& x, Operation operation);
  // Fills the dense matrix `s` from the factors of `a`. Returns false if the interior is singular.
  bool complement(Mat a, Mat s);

  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] const Factorization<PetscScalar>& factors() const;
  [[nodiscard]] MatInfo info() const;
  void view(PetscViewer viewer) const;

 private:
  [[nodiscard]] bool exact() const {
    return type_ == MAT_FACTOR_LU || type_ == MAT_FACTOR_CHOLESKY;
  }
  [[nodiscard]] Kind kind(Mat a, MatFactorShiftType shift) const;
  [[nodiscard]] bool broke_down() const;
  void factor_shifted(Mat a, PetscReal shift);
  bool solve_on_device(const Block& b, const Block& x, Operation operation);
  void solve_on_host(DenseView<const PetscScalar> b, DenseView<PetscScalar> x, Operation operation);
  void apply(DenseView<const PetscScalar> b, DenseView<PetscScalar> x, Operation operation);
  void accept(const Status& status);
  void solve_finite_columns(DenseView<const PetscScalar> b, DenseView<PetscScalar> x,
                            Operation operation);

  Mat handle_;
  MatFactorType type_;
  Options options_;
  Context context_;
  bool shares_gpu_ = false;  // whether the context names the GPU on which the matrix lies
  bool checked_ = false;
  std::optional<std::vector<PetscInt>> interface_;

  std::optional<Factorization<PetscScalar>> factors_;
  std::optional<Workspace> workspace_;
  std::int64_t workspace_version_ = 0;
  std::int64_t workspace_columns_ = 0;
  PetscInt entries_ = 0;  // of the pattern analysed
  PetscReal shift_ = 0;
  Status status_;
  bool solved_ = false;  // whether `status_` is that of a checked solve
};

}  // namespace frond::petsc
