// Times a solver across MPI ranks, and measures each rank's memory.
//
//   mpirun -n N PROGRAM PROBLEM [NAME=VALUE...]
//
// PROBLEM is a file of bench_generate. Each rank takes an equal share of the rows, which lie
// together in the mesh, or with `scattered=true` as the file numbers them. A time is that of the
// slowest rank, and memory is the largest rise of resident memory from the analysis on.
// `repeats` counts the refactorizations; with none, the first factorization is timed. Other
// settings are the solver's.
#include "harness/meters.hpp"
#include "harness/system.hpp"
#include "solver.hpp"

#include <mpi.h>

#include <algorithm>
#include <cstdio>

namespace bench::distributed {
namespace {

constexpr int solves = 7;

double largest(double figure) {
  MPI_Allreduce(MPI_IN_PLACE, &figure, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return figure;
}

double time_together(const std::function<void()>& work) {
  MPI_Barrier(MPI_COMM_WORLD);
  return largest(time_ms(work));
}

Sparse rows_of(const Sparse& a, std::int32_t first, std::int32_t end) {
  const std::int64_t begin = a.offsets[first];
  const std::int64_t stop = a.offsets[end];
  Sparse part{a.width,
              {a.offsets.begin() + first, a.offsets.begin() + end + 1},
              {a.columns.begin() + begin, a.columns.begin() + stop},
              {a.values.begin() + begin * a.width, a.values.begin() + stop * a.width}};
  for (std::int32_t& offset : part.offsets) offset -= a.offsets[first];
  return part;
}

// Numbers the unknowns breadth first, so that each rank gets a slab, as from a partitioned mesh.
Problem in_slabs(const Problem& given) {
  const Sparse& a = given.a;
  std::vector<std::int32_t> order;
  std::vector<std::int32_t> place(a.n(), -1);
  const auto visit = [&](std::int32_t i) {
    if (place[i] >= 0) return;
    place[i] = static_cast<std::int32_t>(order.size());
    order.push_back(i);
  };
  Problem problem{given.traits, {.width = a.width, .columns = {}, .values = {}}};
  problem.a.columns.reserve(a.columns.size());
  problem.a.values.reserve(a.values.size());
  std::vector<std::pair<std::int32_t, const double*>> row;
  for (std::int32_t next = 0, seed = 0; next < a.n(); ++next) {
    while (next == std::ssize(order)) visit(seed++);
    const std::int64_t i = order[next];
    row.clear();
    for (std::int64_t k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      visit(a.columns[k]);
      row.emplace_back(place[a.columns[k]], &a.values[k * a.width]);
    }
    std::ranges::sort(row);
    for (const auto& [j, value] : row) problem.a.add(j, value[0], value[a.width - 1]);
    problem.a.end_row();
    for (int part = 0; part < a.width && !given.load.empty(); ++part)
      problem.load.push_back(given.load[i * a.width + part]);
  }
  return problem;
}

void run(const std::string& path, Settings settings) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const Problem problem =
      settings.erase("scattered") > 0 ? read_problem(path) : in_slabs(read_problem(path));
  const auto repeats = settings.extract("repeats");
  const int refactorizations = repeats ? std::max(std::stoi(repeats.mapped()), 0) : 3;
  const Sparse& a = problem.a;
  const auto start = [&](std::int64_t r) { return static_cast<std::int32_t>(a.n() * r / ranks); };
  Sparse changed = a;
  if (refactorizations > 0) change_values(changed);
  const System system(changed, 1, problem.load);
  Rows rows{problem.traits, a.n(), start(rank), rows_of(a, start(rank), start(rank + 1))};
  const std::vector<double> later = rows_of(changed, start(rank), start(rank + 1)).values;
  const auto own = [&](std::span<double> v) {
    return v.subspan(std::size_t{1} * rows.first * a.width, std::size_t{1} * rows.a.n() * a.width);
  };

  const HostMemory memory;
  const std::unique_ptr<Solver> solver = make_solver(rows, settings);
  const auto factor = [&] { solver->factor(); };
  const auto solve = [&] { solver->solve(own(system.b()), own(system.x())); };
  const double analysis = time_together([&] { solver->analyse(); });
  const double first_factoring = time_together(factor);
  const double first = analysis + first_factoring + time_together(solve);
  std::ranges::copy(later, rows.a.values.begin());
  std::vector<double> factoring(refactorizations);
  std::vector<double> solving(solves);
  for (double& time : factoring) time = time_together(factor);
  if (factoring.empty()) factoring = {first_factoring};
  for (double& time : solving) time = time_together(solve);
  const double megabytes = static_cast<double>(memory.peak_bytes()) / 1e6;
  const double most = largest(megabytes);
  const double most_of_others = largest(rank > 0 ? megabytes : 0);

  MPI_Allreduce(MPI_IN_PLACE, system.x().data(), static_cast<int>(system.x().size()), MPI_DOUBLE,
                MPI_SUM, MPI_COMM_WORLD);
  const std::string description = solver->describe();
  if (rank > 0) return;
  std::printf(
      "%d ranks: analysis %.0f ms, first solution %.0f ms, factorization %.0f ms, solve %.1f ms, "
      "memory %.0f MB (%.0f beyond the first rank), backward error %.1e; %s\n",
      ranks, analysis, first, median(factoring), median(solving), most, most_of_others,
      system.backward_error(), description.c_str());
}

}  // namespace
}  // namespace bench::distributed

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  try {
    if (argc < 2) throw std::invalid_argument("the arguments are PROBLEM [NAME=VALUE...]");
    bench::distributed::Settings settings;
    for (const std::string_view word : std::span(argv + 2, argv + argc)) {
      const std::size_t equals = word.find('=');
      if (equals == std::string::npos) throw std::invalid_argument("a setting is NAME=VALUE");
      settings.emplace(word.substr(0, equals), word.substr(equals + 1));
    }
    bench::distributed::run(argv[1], settings);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
