// Registers Frond with PETSc as the solver type "frond", and turns PETSc's calls on a factored
// matrix into those of a `Factor`. No exception leaves this file.
#include <petsc/private/matimpl.h>

#include <algorithm>
#include <limits>

#include "factor.hpp"
#include "operations.hpp"

#if defined(FROND_DISTRIBUTED)
#include "parallel_factor.hpp"
#endif

namespace frond::petsc {
namespace {

constexpr const char* solver_name = "frond";

Factor& factor_of(Mat f) {
  return data_as<Factor>(f);
}

// PETSc learns of a numerical failure from the matrix, and stops only where it was told to.
void report_failure(Mat f, MatFactorError error, bool fatal) {
  const Status& status = factor_of(f).status();
  const std::string message =
      status ? "a pivot broke down, and no shift was asked for" : status.message();
  f->factorerrortype = error;
  f->factorerror_zeropivot_row = static_cast<PetscInt>(status.index());
  f->factorerror_zeropivot_value = 0;
  check(PetscInfo(f, "Frond: %s\n", message.c_str()));
  if (fatal) throw Error(ErrorCode::numerical, message);
}

// A complement that does not exist must not pass for that of earlier values.
void spoil(Mat dense) {
  const auto open = Block(dense).write();
  std::fill_n(open.view().data(), open.view().rows() * open.view().columns(),
              std::numeric_limits<PetscReal>::quiet_NaN());
}

PetscErrorCode factor_numerically(Mat f, Mat a, const MatFactorInfo* info) {
  return guarded([&] {
    f->factorerrortype = MAT_FACTOR_NOERROR;
    MatFactorError error = factor_of(f).factor(a, *info);
    if (f->schur != nullptr) {
      check(MatFactorRestoreSchurComplement(f, nullptr, MAT_FACTOR_SCHUR_UNFACTORED));
      if (error == MAT_FACTOR_NOERROR && !factor_of(f).complement(a, f->schur))
        error = MAT_FACTOR_NUMERIC_ZEROPIVOT;
      if (error != MAT_FACTOR_NOERROR) spoil(f->schur);
    }
    if (error != MAT_FACTOR_NOERROR) report_failure(f, error, a->erroriffailure);
    f->assembled = f->preallocated = PETSC_TRUE;
  });
}

PetscErrorCode prepare(Mat f, Mat a, IS rows, IS columns, const MatFactorInfo* info) {
  return guarded([&] { factor_of(f).prepare(a, rows, columns, *info); });
}

PetscErrorCode prepare_symmetric(Mat f, Mat a, IS order, const MatFactorInfo* info) {
  return prepare(f, a, order, order, info);
}

// The right-hand sides are the rows of `b`.
PetscErrorCode solve_rows(Mat f, Mat b, Mat x) {
  Mat columns = nullptr;
  PetscFunctionBegin;
  PetscCall(MatTranspose(b, MAT_INITIAL_MATRIX, &columns));
  const PetscErrorCode code = solve_many<Factor, Operation::plain>(f, columns, x);
  PetscCall(MatDestroy(&columns));
  PetscFunctionReturn(code);
}

// PETSc owns the complement, and itself factors it, inverts it and solves with it.
PetscErrorCode set_interface(Mat f, IS indices) {
  return guarded([&] {
    const PetscInt size = factor_of(f).set_interface(indices);
    check(MatCreateSeqDense(PETSC_COMM_SELF, size, size, nullptr, &f->schur));
    f->schur_status = MAT_FACTOR_SCHUR_UNFACTORED;
    spoil(f->schur);
  });
}

PetscErrorCode get_solver_type(Mat /*f*/, MatSolverType* type) {
  *type = solver_name;
  return PetscErrorCode{};
}

PetscErrorCode destroy(Mat f) {
  delete static_cast<Factor*>(std::exchange(f->data, nullptr));
  auto* object = reinterpret_cast<PetscObject>(f);
  PetscFunctionBegin;
  PetscCall(PetscObjectComposeFunction(object, "MatFactorGetSolverType_C", nullptr));
  PetscCall(PetscObjectComposeFunction(object, "MatFactorSetSchurIS_C", nullptr));
  PetscFunctionReturn(PetscErrorCode{});
}

void set_operations(_MatOps& operations) {
  operations.lufactorsymbolic = operations.ilufactorsymbolic = prepare;
  operations.choleskyfactorsymbolic = operations.iccfactorsymbolic = prepare_symmetric;
  operations.lufactornumeric = operations.choleskyfactornumeric = factor_numerically;
  operations.mattransposesolve = solve_rows;
  set_shared_operations<Factor>(operations);
  operations.destroy = destroy;
}

PetscErrorCode get_factor(Mat a, MatFactorType type, Mat* result) {
  const bool exact = type == MAT_FACTOR_LU || type == MAT_FACTOR_CHOLESKY;
  PetscFunctionBegin;
  PetscCall(MatCreate(PetscObjectComm(reinterpret_cast<PetscObject>(a)), result));
  Mat f = *result;
  auto* object = reinterpret_cast<PetscObject>(f);
  PetscCall(MatSetSizes(f, a->rmap->n, a->cmap->n, a->rmap->N, a->cmap->N));
  PetscCall(PetscStrallocpy(solver_name, &object->type_name));
  PetscCall(MatSetUp(f));
  PetscCall(guarded([&] { f->data = new Factor(f, type); }));
  set_operations(*f->ops);
  f->factortype = type;
  f->canuseordering = f->trivialsymbolic = PETSC_TRUE;
  PetscCall(PetscStrallocpy(exact ? MATORDERINGEXTERNAL : MATORDERINGNATURAL,
                            const_cast<char**>(&f->preferredordering[type])));
  PetscCall(PetscFree(f->solvertype));
  PetscCall(PetscStrallocpy(solver_name, &f->solvertype));
  PetscCall(PetscObjectComposeFunction(object, "MatFactorGetSolverType_C", get_solver_type));
  PetscCall(PetscObjectComposeFunction(object, "MatFactorSetSchurIS_C", set_interface));
  PetscFunctionReturn(PetscErrorCode{});
}

}  // namespace
}  // namespace frond::petsc

// PETSc finds this by the name of the library.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] PetscErrorCode PetscDLLibraryRegister_frond_petsc() {
  using frond::petsc::get_factor;
  using frond::petsc::solver_name;
  PetscFunctionBegin;
  // The first type registered is the default, and that must stay PETSc's own.
  PetscCall(MatInitializePackage());
  for (const MatType matrix : {MATSEQAIJ, MATSEQBAIJ, MATSEQSBAIJ}) {
    for (const MatFactorType type :
         {MAT_FACTOR_LU, MAT_FACTOR_CHOLESKY, MAT_FACTOR_ILU, MAT_FACTOR_ICC}) {
      PetscCall(MatSolverTypeRegister(solver_name, matrix, type, get_factor));
    }
  }
#if defined(FROND_DISTRIBUTED)
  PetscCall(frond::petsc::register_parallel(solver_name));
#endif
  PetscFunctionReturn(PetscErrorCode{});
}
