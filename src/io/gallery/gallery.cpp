// The table of built-in problems.
#include <frond/error.hpp>
#include <frond/gallery.hpp>

#include <array>
#include <string>

#include "core/tasks.hpp"
#include "io/gallery/families.hpp"

namespace frond {
namespace {

using detail::Index;
namespace io = detail::io;

struct Family {
  GalleryProblem problem;
  AnyMatrix (*build)(Index size);
  Index min_size;
  Index max_size;  // a round number that keeps the entries below 2^31
};

// clang-format off
constexpr Family families[] = {
    {{"coarse", "a small elasticity problem, on SIZE^3 nodes", Kind::cholesky, 10, 16},
     io::elasticity, 2, 200},
    {{"poisson2d", "the five-point Laplacian on SIZE^2 points", Kind::cholesky, 700, 2000},
     io::poisson2d, 1, 20'000},
    {{"poisson3d", "the seven-point Laplacian on SIZE^3 points", Kind::cholesky, 50, 110},
     io::poisson3d, 1, 600},
    {{"elasticity", "trilinear hexahedra on SIZE^3 nodes, one face clamped", Kind::cholesky, 28, 56},
     io::elasticity, 2, 200},
    {{"tetrahedra", "linear elements on a Delaunay mesh of SIZE random points", Kind::cholesky,
      60'000, 300'000},
     io::tetrahedra, 5, 10'000'000},
    {{"convection2d", "convection-diffusion by central differences on SIZE^2 points", Kind::lu,
      500, 1400},
     io::convection2d, 1, 20'000},
    {{"convection3d", "convection-diffusion by central differences on SIZE^3 points", Kind::lu,
      44, 90},
     io::convection3d, 1, 600},
    {{"circuit", "nodal analysis of a random circuit of SIZE nodes", Kind::lu, 300'000, 2'000'000},
     io::circuit, 5, 100'000'000},
    {{"helmholtz", "damped waves on SIZE^3 points, complex symmetric", Kind::ldlt, 40, 80},
     io::helmholtz, 1, 600},
    {{"kkt", "interior-point optimal control on SIZE^3 points", Kind::ldlt, 30, 60},
     io::kkt, 1, 400},
    {{"stokes", "Stokes flow on a staggered grid of SIZE^2 cells", Kind::ldlt, 250, 700},
     io::stokes, 2, 10'000},
    {{"upwind", "upwinded convection-diffusion on SIZE^3 points", Kind::lu, 60, 140},
     io::upwind, 1, 600},
};
// clang-format on

constexpr auto problems = [] {
  std::array<GalleryProblem, std::size(families)> list{};
  for (std::size_t k = 0; k < list.size(); ++k) list[k] = families[k].problem;
  return list;
}();

const Family& find_family(std::string_view name) {
  std::string names;
  for (const Family& family : families) {
    if (family.problem.name == name) return family;
    names.append(names.empty() ? "" : ", ").append(family.problem.name);
  }
  throw Error(ErrorCode::invalid_argument,
              "the gallery has no problem '" + std::string(name) + "'; it has " + names);
}

}  // namespace

std::span<const GalleryProblem> gallery_problems() {
  return problems;
}

AnyMatrix gallery(std::string_view name, std::int64_t size) {
  const Family& family = find_family(name);
  if (size < family.min_size || size > family.max_size) {
    throw Error(ErrorCode::invalid_argument, "the size of " + std::string(name) + " is " +
                                                 std::to_string(size) + ", but must be from " +
                                                 std::to_string(family.min_size) + " to " +
                                                 std::to_string(family.max_size));
  }
  AnyMatrix a;
  detail::with_threads(detail::default_thread_count(),
                       [&] { a = family.build(static_cast<Index>(size)); });
  return a;
}

}  // namespace frond
