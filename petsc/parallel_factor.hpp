// A Frond factorization of a parallel PETSc matrix, across the ranks of its communicator.
#pragma once

#include <petscmat.h>

#include <frond/distributed.hpp>

#include <optional>

#include "arrays.hpp"
#include "errors.hpp"

namespace frond::petsc {

// As `Factor`, for LU and Cholesky. All calls but `status` are collective.
class ParallelFactor {
 public:
  ParallelFactor(Mat handle, MatFactorType type) : handle_(handle), type_(type) {}

  void prepare(Mat a, const MatFactorInfo& info);
  MatFactorError factor(Mat a, const MatFactorInfo& info);
  void solve(const Block& loads, const Block& answers, Operation operation);

  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] distributed::Factorization<PetscScalar>& factors();
  // It counts the whole matrix, and one rank may ask by itself.
  [[nodiscard]] MatInfo info() const;
  void view(PetscViewer viewer) const;

 private:
  [[nodiscard]] MPI_Comm communicator() const;
  void factor_shifted(Mat a, PetscReal shift);

  Mat handle_;
  MatFactorType type_;
  Options options_;
  Context context_;
  bool checked_ = false;
  bool may_shift_ = false;

  std::optional<distributed::Factorization<PetscScalar>> factors_;
  std::optional<Report> report_;  // of the last factorization
  PetscReal shift_ = 0;
  Status status_;
  bool solved_ = false;  // whether `status_` is that of a checked solve
};

// Registers it under `name`, for MPIAIJ, MPIBAIJ and MPISBAIJ.
PetscErrorCode register_parallel(const char* name);

}  // namespace frond::petsc
