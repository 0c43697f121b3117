// A PETSc program that knows nothing of Frond. It solves on a square grid, for a known x, and
// prints how that went. It then does so again with the matrix doubled.
//
//   -side N  -flow C  -diagonal D  -neumann  -null_space  -transpose  -columns N
//   -inertia  -noise  -spoil V  -columns_mat_type T
//
// -spoil puts V, such as nan, in the first right-hand side of the first solve.
#include <petscksp.h>
#include <stdlib.h>

static PetscBool flag(const char* name) {
  PetscBool set = PETSC_FALSE;
  PetscCallAbort(PETSC_COMM_WORLD, PetscOptionsHasName(NULL, NULL, name, &set));
  return set;
}

static PetscErrorCode build(Mat* a) {
  PetscInt side = 24, first, end;
  PetscReal flow = 0, diagonal = 0;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-side", &side, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-flow", &flow, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-diagonal", &diagonal, NULL));
  PetscCall(MatCreate(PETSC_COMM_WORLD, a));
  PetscCall(MatSetSizes(*a, PETSC_DECIDE, PETSC_DECIDE, side * side, side * side));
  PetscCall(MatSetFromOptions(*a));
  PetscCall(MatSetUp(*a));
  PetscCall(MatGetOwnershipRange(*a, &first, &end));
  const PetscBool neumann = flag("-neumann");
  for (PetscInt i = first; i < end; ++i) {
    const PetscInt steps[] = {-side, -1, 1, side};
    const int inside[] = {i >= side, i % side > 0, i % side < side - 1, i < side * (side - 1)};
    PetscReal sum = diagonal;
    for (int k = 0; k < 4; ++k) {
      const PetscReal weight = 1 + (k < 2 ? flow : 0);
      if (inside[k]) PetscCall(MatSetValue(*a, i, i + steps[k], -weight, INSERT_VALUES));
      if (inside[k] || !neumann) sum += weight;
    }
    PetscCall(MatSetValue(*a, i, i, sum, INSERT_VALUES));
  }
  if (flag("-noise")) PetscCall(MatSetValue(*a, 0, 2, 1e-17, INSERT_VALUES));  // on one side only
  PetscCall(MatAssemblyBegin(*a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*a, MAT_FINAL_ASSEMBLY));
  if (flow == 0) PetscCall(MatSetOption(*a, MAT_SYMMETRIC, PETSC_TRUE));
  if (flow == 0) PetscCall(MatSetOption(*a, MAT_HERMITIAN, PETSC_TRUE));
  if (!flag("-null_space")) return 0;
  MatNullSpace constants;
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
  PetscCall(MatSetNullSpace(*a, constants));
  return MatNullSpaceDestroy(&constants);
}

static PetscErrorCode spoil(Vec b) {
  char text[16];
  PetscBool set = PETSC_FALSE;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-spoil", text, sizeof text, &set));
  if (!set) return 0;
  PetscCall(PetscOptionsClearValue(NULL, "-spoil"));
  PetscCall(VecSetValue(b, 7, strtod(text, NULL), INSERT_VALUES));
  PetscCall(VecAssemblyBegin(b));
  return VecAssemblyEnd(b);
}

// Solves for several copies of b at once, and keeps the last solution.
static PetscErrorCode solve_columns(KSP ksp, Vec b, Vec x, PetscInt columns) {
  Mat many, solutions;
  PetscInt rows;
  PetscCall(VecGetLocalSize(b, &rows));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &many));
  PetscCall(MatSetSizes(many, rows, PETSC_DECIDE, PETSC_DECIDE, columns));
  PetscCall(MatSetType(many, MATDENSE));
  PetscCall(MatSetOptionsPrefix(many, "columns_"));
  PetscCall(MatSetFromOptions(many));
  PetscCall(MatSetUp(many));
  PetscCall(MatAssemblyBegin(many, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(many, MAT_FINAL_ASSEMBLY));
  for (PetscInt j = 0; j < columns; ++j) {
    Vec column;
    PetscCall(MatDenseGetColumnVecWrite(many, j, &column));
    PetscCall(VecCopy(b, column));
    PetscCall(spoil(column));
    PetscCall(MatDenseRestoreColumnVecWrite(many, j, &column));
  }
  PetscCall(MatDuplicate(many, MAT_DO_NOT_COPY_VALUES, &solutions));
  PetscCall(KSPMatSolve(ksp, many, solutions));
  PetscCall(MatGetColumnVector(solutions, x, columns - 1));
  PetscCall(MatDestroy(&many));
  return MatDestroy(&solutions);
}

static PetscErrorCode solve(KSP ksp, Mat a) {
  Vec x, b, image;
  PetscInt first, end, iterations, columns = 1;
  PetscReal residual, size;
  KSPConvergedReason reason;
  PetscErrorCode (*const multiply)(Mat, Vec, Vec) = flag("-transpose") ? MatMultTranspose : MatMult;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-columns", &columns, NULL));
  PetscCall(MatCreateVecs(a, &x, &b));
  PetscCall(VecDuplicate(b, &image));
  PetscCall(VecGetOwnershipRange(x, &first, &end));
  for (PetscInt i = first; i < end; ++i)
    PetscCall(VecSetValue(x, i, PetscSinReal(0.37 * i * i), INSERT_VALUES));
  PetscCall(VecAssemblyBegin(x));
  PetscCall(VecAssemblyEnd(x));
  PetscCall(multiply(a, x, b));
  if (columns > 1) {
    PetscCall(solve_columns(ksp, b, x, columns));
  } else {
    PetscCall(spoil(b));
    PetscCall((flag("-transpose") ? KSPSolveTranspose : KSPSolve)(ksp, b, x));
  }
  PetscCall(multiply(a, x, image));
  PetscCall(VecAXPY(image, -1, b));
  PetscCall(VecNorm(image, NORM_2, &residual));
  PetscCall(VecNorm(b, NORM_2, &size));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "outcome %d %d %g\n", (int)reason, (int)iterations,
                        (double)(residual / size)));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  return VecDestroy(&image);
}

static PetscErrorCode print_inertia(KSP ksp) {
  PC pc;
  Mat factors;
  PetscInt negative, zero, positive;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCFactorGetMatrix(pc, &factors));
  PetscCall(MatGetInertia(factors, &negative, &zero, &positive));
  return PetscPrintf(PETSC_COMM_WORLD, "inertia %d %d %d\n", (int)negative, (int)zero,
                     (int)positive);
}

int main(int argc, char** argv) {
  Mat a;
  KSP ksp;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(build(&a));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, a, a));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(solve(ksp, a));
  PetscCall(MatScale(a, 2));
  PetscCall(solve(ksp, a));
  if (flag("-inertia")) PetscCall(print_inertia(ksp));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&a));
  return PetscFinalize();
}
