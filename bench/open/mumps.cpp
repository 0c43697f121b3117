// MUMPS's time for the Schur complements of frond.cpp, under the better of METIS and SCOTCH.
#include <dmumps_c.h>

#include "open/problems.hpp"

namespace {

enum Job { finish = -2, start = -1, analysis = 1, factorization = 2 };
enum Control { print_level = 4, ordering = 7, schur = 19 };
constexpr int default_communicator = -987654;
constexpr int scotch = 3;
constexpr int metis = 5;

bool is_symmetric(const frond::Matrix<double>& a) {
  for (int i = 0; i < a.n(); ++i) {
    for (int k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k) {
      const int j = a.columns()[k];
      const auto row = a.columns().subspan(a.offsets()[j], a.offsets()[j + 1] - a.offsets()[j]);
      const auto found = std::ranges::lower_bound(row, i);
      if (found == row.end() || *found != i ||
          a.values()[a.offsets()[j] + (found - row.begin())] != a.values()[k]) {
        return false;
      }
    }
  }
  return true;
}

// Symmetric problems are taken to be definite.
void measure(const bench::GridProblem& problem) {
  const frond::Matrix<double>& a = problem.a;
  const bool symmetric = is_symmetric(a);
  std::vector<MUMPS_INT> rows;
  std::vector<MUMPS_INT> columns;
  std::vector<double> values;
  for (int i = 0; i < a.n(); ++i) {
    for (int k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k) {
      if (symmetric && a.columns()[k] < i) continue;
      rows.push_back(i + 1);
      columns.push_back(a.columns()[k] + 1);
      values.push_back(a.values()[k]);
    }
  }
  std::vector<MUMPS_INT> face(problem.face.begin(), problem.face.end());
  for (MUMPS_INT& index : face) ++index;
  std::vector<double> s(face.size() * face.size());

  double first = std::numeric_limits<double>::infinity();
  double again = first;
  for (const int method : {metis, scotch}) {
    DMUMPS_STRUC_C id{};
    const auto run = [&](Job job) {
      id.job = job;
      dmumps_c(&id);
      if (id.infog[0] < 0) throw std::runtime_error("MUMPS error " + std::to_string(id.infog[0]));
    };
    id.comm_fortran = default_communicator;
    id.par = 1;
    id.sym = symmetric ? 1 : 0;
    run(start);
    std::fill_n(id.icntl, print_level, 0);
    id.icntl[ordering - 1] = method;
    id.icntl[schur - 1] = 1;
    id.n = static_cast<MUMPS_INT>(a.n());
    id.nnz = std::ssize(values);
    id.irn = rows.data();
    id.jcn = columns.data();
    id.a = values.data();
    id.size_schur = static_cast<MUMPS_INT>(face.size());
    id.listvar_schur = face.data();
    id.schur = s.data();
    first = std::min(first, problem.least_time([&] {
      run(analysis);
      run(factorization);
    }));
    again = std::min(again, problem.least_time([&] { run(factorization); }));
    run(finish);
  }
  problem.print(s, first, again);
  std::puts("");
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Times MUMPS's Schur complements, in milliseconds.");
  return bench::for_each_problem(
      app, argc, argv, "problem              face          trace     first     again", measure);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
