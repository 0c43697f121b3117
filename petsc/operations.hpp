// PETSc's calls that are the same on a sequential and on a parallel factored matrix, whose data is
// an `F`. No exception leaves them.
#pragma once

#include <frond/factorization.hpp>

#include <petsc/private/matimpl.h>

#include "arrays.hpp"
#include "errors.hpp"

namespace frond::petsc {

template <class F>
F& data_as(Mat f) {
  return *static_cast<F*>(f->data);
}

// `Object` is a vector or a dense matrix.
template <class F, Operation Op, class Object>
PetscErrorCode solve(Mat f, Object b, Object x) {
  return guarded([&] { data_as<F>(f).solve(Block(b), Block(x), Op); });
}

template <class F, Operation Op>
PetscErrorCode solve_many(Mat f, Mat b, Mat x) {
  PetscBool is_dense = PETSC_FALSE;
  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompareAny(reinterpret_cast<PetscObject>(b), &is_dense, MATSEQDENSE,
                                          MATMPIDENSE, ""));
  if (is_dense) PetscFunctionReturn((solve<F, Op>(f, b, x)));
  Mat copy = nullptr;
  PetscCall(MatConvert(b, MATDENSE, MAT_INITIAL_MATRIX, &copy));
  const PetscErrorCode code = solve<F, Op>(f, copy, x);
  PetscCall(MatDestroy(&copy));
  PetscFunctionReturn(code);
}

template <class F>
PetscErrorCode get_inertia(Mat f, PetscInt* negative, PetscInt* zero, PetscInt* positive) {
  return guarded([&] {
    const Inertia inertia = data_as<F>(f).factors().inertia();
    if (negative != nullptr) *negative = static_cast<PetscInt>(inertia.negative);
    if (zero != nullptr) *zero = static_cast<PetscInt>(inertia.zero);
    if (positive != nullptr) *positive = static_cast<PetscInt>(inertia.positive);
  });
}

template <class F>
PetscErrorCode get_info(Mat f, MatInfoType /*scope*/, MatInfo* info) {
  return guarded([&] { *info = data_as<F>(f).info(); });
}

template <class F>
PetscErrorCode view(Mat f, PetscViewer viewer) {
  return guarded([&] {
    PetscBool is_text = PETSC_FALSE;
    check(
        PetscObjectTypeCompare(reinterpret_cast<PetscObject>(viewer), PETSCVIEWERASCII, &is_text));
    if (is_text) data_as<F>(f).view(viewer);
  });
}

template <class F>
void set_shared_operations(_MatOps& operations) {
  operations.solve = solve<F, Operation::plain>;
  operations.solvetranspose = solve<F, Operation::transpose>;
  operations.matsolve = solve_many<F, Operation::plain>;
  operations.matsolvetranspose = solve_many<F, Operation::transpose>;
  operations.getinertia = get_inertia<F>;
  operations.getinfo = get_info<F>;
  operations.view = view<F>;
}

}  // namespace frond::petsc
