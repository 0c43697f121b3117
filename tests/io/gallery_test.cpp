// The gallery: exact values where a problem has no random part, and its physics where it has.
#include <frond/gallery.hpp>

#include <omp.h>

#include <algorithm>
#include <numeric>

#include "io/files.hpp"

namespace frond::test {
namespace {

Rows rows(std::string_view name, int size) {
  return std::visit([](const auto& a) { return rows_of(a); }, gallery(name, size));
}

Complex checksum_of(std::string_view name, int size) {
  return std::visit([](const auto& a) { return checksum(a); }, gallery(name, size));
}

bool has_cholesky_factor(Rows a) {
  for (std::size_t k = 0; k < a.size(); ++k) {
    if (!(a[k][k].real() > 0)) return false;
    for (std::size_t i = k + 1; i < a.size(); ++i) {
      const Complex multiplier = a[i][k] / a[k][k];
      for (std::size_t j = k + 1; j <= i; ++j) a[i][j] -= multiplier * a[j][k];
    }
  }
  return true;
}

bool is_symmetric(const Rows& a) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (a[i][j] != a[j][i]) return false;
    }
  }
  return true;
}

int small_size(const GalleryProblem& problem) {
  return problem.name == "tetrahedra" || problem.name == "circuit" ? 200 : 4;
}

// The checksums are those of the same operators built from Kronecker products in SciPy.
TEST(Gallery, GridProblemsAreExact) {
  EXPECT_EQ(checksum_of("poisson2d", 6), 1704.0);
  EXPECT_EQ(checksum_of("poisson3d", 6), 93096.0);
  EXPECT_EQ(checksum_of("convection2d", 6), 2544.0);
  EXPECT_EQ(checksum_of("convection3d", 6), 124056.0);
  EXPECT_EQ(checksum_of("upwind", 6), 310248.0);
  EXPECT_EQ(checksum_of("stokes", 6), 3800.0);
  EXPECT_LE(std::abs(checksum_of("helmholtz", 6) - Complex(56343.17234704744, -735.0565530590518)),
            1e-8);
}

TEST(Gallery, EachProblemIsOfItsKind) {
  for (const GalleryProblem& problem : gallery_problems()) {
    const Rows a = rows(problem.name, small_size(problem));
    EXPECT_EQ(is_symmetric(a), problem.kind != Kind::lu) << problem.name;
    if (problem.kind == Kind::cholesky) {
      EXPECT_TRUE(has_cholesky_factor(a)) << problem.name;
    }
  }
}

TEST(Gallery, RigidMotionsCauseNoForceAwayFromTheClampedFace) {
  constexpr int m = 4;
  const Rows a = rows("elasticity", m);
  ASSERT_EQ(a.size(), 3 * m * m * (m - 1));
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<Complex> motion;  // a shift along the axis and a turn about it
    for (int node = m * m; node < m * m * m; ++node) {
      const int place[] = {node / (m * m), node / m % m, node % m};
      double move[3];
      move[axis] = 1;
      move[(axis + 1) % 3] = -place[(axis + 2) % 3];
      move[(axis + 2) % 3] = place[(axis + 1) % 3];
      motion.insert(motion.end(), move, move + 3);
    }
    for (std::size_t i = 3 * m * m; i < a.size(); ++i) {
      EXPECT_LE(std::abs(std::inner_product(a[i].begin(), a[i].end(), motion.begin(), Complex())),
                1e-12);
    }
  }
}

// Stiffness sums to zero, which leaves a mass of 100 for each unit of the hull's volume.
TEST(Gallery, TetrahedraFillTheCube) {
  const auto a = std::get<Matrix<double>>(gallery("tetrahedra", 3000));
  EXPECT_NEAR(std::accumulate(a.values().begin(), a.values().end(), 0.0), 97, 3);
  EXPECT_NEAR(a.nnz() / 3000.0, 16, 0.5);
}

// The counts are those of Qhull's Delaunay meshes of the same points.
TEST(Gallery, TetrahedraAreDelaunay) {
  for (const auto& [points, entries] : {std::pair(7, 45), {200, 2930}, {20'000, 327'002}}) {
    EXPECT_EQ(std::get<Matrix<double>>(gallery("tetrahedra", points)).nnz(), entries);
  }
}

TEST(Gallery, SaddlePointProblemsHaveTheirZeroBlocks) {
  const auto zero_diagonals = [](const Rows& a) {
    int count = 0;
    for (std::size_t i = 0; i < a.size(); ++i) count += a[i][i] == 0.0;
    return count;
  };
  EXPECT_EQ(zero_diagonals(rows("kkt", 3)), 27);
  EXPECT_EQ(zero_diagonals(rows("stokes", 3)), 8);
  EXPECT_EQ(zero_diagonals(rows("circuit", 300)), 3);
}

TEST(Gallery, TheThreadCountChangesNothing) {
  const int usual = omp_get_max_threads();
  for (const auto& [name, size] : {std::pair("circuit", 20'000), {"elasticity", 12}, {"kkt", 14}}) {
    omp_set_num_threads(1);
    const Complex serial = checksum_of(name, size);
    omp_set_num_threads(3);
    EXPECT_EQ(checksum_of(name, size), serial) << name;
  }
  omp_set_num_threads(usual);
}

TEST(Gallery, NamesAndSizesAreChecked) {
  const auto refusal = [](std::string_view name, std::int64_t size) {
    return message_of([&] { gallery(name, size); }, ErrorCode::invalid_argument);
  };
  EXPECT_THAT(refusal("poison", 3), HasSubstr("no problem 'poison'; it has coarse, poisson2d"));
  for (const GalleryProblem& problem : gallery_problems()) {
    EXPECT_THAT(refusal(problem.name, 0), HasSubstr("is 0, but must be from"));
    EXPECT_THAT(refusal(problem.name, 1LL << 32), HasSubstr("is 4294967296, but must be from"));
    EXPECT_FALSE(rows(problem.name, 5).empty());
  }
}

}  // namespace
}  // namespace frond::test
