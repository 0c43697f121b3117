// In the natural order, Frond's incomplete factors have PETSc's fill and need its iterations.
#include <gtest/gtest.h>

#include <frond/frond.hpp>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <random>

#include "petsc/reference.hpp"

namespace frond::test {
namespace {

using T = PetscScalar;

constexpr int highest_level = 3;
constexpr double slack = 0.1;
constexpr int max_iterations = 1000;  // for PETSc; Frond gets twice as many

std::vector<T> random_vector(std::int64_t n) {
  std::mt19937_64 random;
  std::vector<T> x(n);
  for (T& each : x) each = static_cast<std::int64_t>(random()) * 0x1p-63;
  return x;
}

// Compares the fill at each level, and the iterations where PETSc converges. Returns how often it
// did.
int compare(const Matrix<T>& a, Kind kind, int last_level) {
  const Reference reference(a);
  const std::vector<T> b = reference.product(random_vector(a.n()));
  Options options;
  options.kind(kind).ordering(Ordering::natural).matching(Matching::none);
  options.krylov_method(kind == Kind::cholesky ? KrylovMethod::cg : KrylovMethod::gmres);
  options.relative_tolerance(tolerance).restart(restart).max_iterations(2 * max_iterations);
  // PETSc tests the plain residual alone, as Frond does under an absolute tolerance.
  double length = 0;
  for (const T value : b) length = std::hypot(length, std::abs(value));
  options.absolute_tolerance(tolerance * length);
  int converged = 0;
  for (int level = 0; level <= last_level; ++level) {
    SCOPED_TRACE("level " + std::to_string(level));
    const Outcome expected = reference.solve(kind, level, b, max_iterations);
    const Analysis analysis(a, options.fill_level(level), Context::cpu());
    EXPECT_EQ(analysis.report<T>().factor_nnz(), expected.fill);
    if (!expected.iterations) continue;

    ++converged;
    Factorization<T> factors(analysis);
    Status status = factors.factor(a.values());
    std::vector<T> x(a.n());
    if (status) status = KrylovSolver<T>(a, factors, options, Context::cpu()).solve(b, x);
    EXPECT_TRUE(status) << status.message();
    EXPECT_EQ(factors.report().factor_nnz(), expected.fill);
    std::int64_t iterations = *expected.iterations;
    // PETSc's basis can lose its orthogonality and waste a cycle, as on Pd at level 3, where
    // Frond's does not. Given a second pass, PETSc must then come down to Frond's count.
    if (status.iterations() < (1 - slack) * iterations) {
      const Outcome careful = reference.solve(kind, level, b, max_iterations, GramSchmidt::twice);
      iterations = careful.iterations.value_or(iterations);
    }
    EXPECT_NEAR(status.iterations(), iterations, slack * iterations);
  }
  return converged;
}

// Matrices of the other field are left to the other program.
int compare(const AnyMatrix& any, Kind kind, int last_level = highest_level) {
  const auto* a = std::get_if<Matrix<T>>(&any);
  return a == nullptr ? 0 : compare(*a, kind, last_level);
}

// A few thousand unknowns each.
AnyMatrix small_problem(std::string_view name) {
  const std::map<std::string_view, int> sizes = {
      {"coarse", 6},        {"poisson2d", 60},    {"poisson3d", 16},    {"elasticity", 9},
      {"tetrahedra", 1500}, {"convection2d", 50}, {"convection3d", 14}, {"circuit", 3000},
      {"helmholtz", 12},    {"kkt", 8},           {"stokes", 24},       {"upwind", 18}};
  return gallery(name, sizes.at(name));
}

TEST(Petsc, IluOfTheGallery) {
  int converged = 0;
  for (const GalleryProblem& problem : gallery_problems()) {
    SCOPED_TRACE(problem.name);
    converged += compare(small_problem(problem.name), Kind::lu);
  }
  EXPECT_GT(converged, 0);
}

#ifndef PETSC_USE_COMPLEX
TEST(Petsc, IcOfTheGallery) {
  for (const char* name : {"poisson2d", "poisson3d", "elasticity"}) {
    SCOPED_TRACE(name);
    EXPECT_EQ(compare(small_problem(name), Kind::cholesky), highest_level + 1);
  }
}
#endif

TEST(Petsc, IluOfTheCollection) {
  const char* folder = std::getenv("FROND_MATRICES");
  if (folder == nullptr) GTEST_SKIP() << "FROND_MATRICES is not set";
  // Beyond these, the fill explodes.
  const std::map<std::string, int> last_levels = {{"memplus", 1}};
  int converged = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::filesystem::path& path = entry.path();
    if (path.extension() != ".gz") continue;
    const std::string name = path.stem().stem();
    SCOPED_TRACE(name);
    converged += compare(read_any_matrix(path), Kind::lu,
                         last_levels.contains(name) ? last_levels.at(name) : highest_level);
  }
  EXPECT_GT(converged, 0);
}

}  // namespace
}  // namespace frond::test
