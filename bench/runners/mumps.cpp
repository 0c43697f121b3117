// MUMPS without MPI. A setting is a control, numbered as in its manual, as "icntl7": "5", or
// most_flops, which declines a problem that the analysis predicts to cost more.
#include "harness/solver.hpp"

#include <dmumps_c.h>
#include <zmumps_c.h>

#include <algorithm>
#include <limits>
#include <type_traits>
#include <vector>

namespace bench {
namespace {

enum Job { finish = -2, start = -1, analysis = 1, factorization = 2, solution = 3 };

constexpr int default_communicator = -987654;
constexpr int print_level = 4;
constexpr int refinement_steps = 10;
constexpr int extra_workspace_percent = 14;

template <class Instance, void (*mumps)(Instance*)>
class Mumps final : public Solver {
  using Scalar = std::remove_pointer_t<decltype(Instance::a)>;

 public:
  Mumps(const Traits& traits, const Settings& settings) {
    id_.comm_fortran = default_communicator;
    id_.par = 1;
    // MUMPS has no Hermitian factorization.
    if (traits.kind != Kind::lu && !traits.hermitian) id_.sym = traits.kind == Kind::ldlt ? 2 : 1;
    run(start);
    for (int stream = 1; stream <= print_level; ++stream) control(stream) = 0;
    for (const auto& [name, value] : settings) {
      if (name == "most_flops") {
        most_flops_ = std::stod(value);
      } else {
        control(std::stoi(name.substr(std::string("icntl").size()))) = std::stoi(value);
      }
    }
  }

  ~Mumps() override { call(finish); }

  [[nodiscard]] Layout layout() const override { return {.upper = id_.sym != 0}; }

  void attach(const Input& input) override {
    for (std::int32_t i = 0; i < input.n; ++i) rows_.resize(input.offsets[i + 1], i + 1);
    columns_.assign(input.indices, input.indices + input.nnz);
    for (MUMPS_INT& column : columns_) ++column;
    id_.n = id_.lrhs = input.n;
    id_.nnz = input.nnz;
    id_.irn = rows_.data();
    id_.jcn = columns_.data();
    id_.a = reinterpret_cast<Scalar*>(input.values);
  }

  void analyse() override {
    run(analysis);
    if (id_.rinfog[0] > most_flops_) throw Declined("too much fill");
  }

  // Delayed pivots can outgrow the workspace; the manual's remedy is to ask for more.
  void factor() override {
    constexpr int most_percent = 100000;
    const auto out_of_room = [&] { return id_.infog[0] == -8 || id_.infog[0] == -9; };
    call(factorization);
    while (out_of_room() && control(extra_workspace_percent) < most_percent) {
      control(extra_workspace_percent) *= 4;
      call(factorization);
    }
    check();
  }

  void solve(double* b, double* x, int columns) override {
    id_.rhs = reinterpret_cast<Scalar*>(x);
    id_.nrhs = columns;
    std::copy_n(reinterpret_cast<Scalar*>(b), std::int64_t{id_.n} * columns, id_.rhs);
    run(solution);
  }

  bool set_refinement(int steps) override {
    control(refinement_steps) = -steps;  // a fixed number, with no test of convergence
    return true;
  }

  [[nodiscard]] Details details() const override {
    const std::int64_t entries = id_.infog[28];  // negative when in millions
    return {.version = "MUMPS " MUMPS_VERSION,
            .factor_nnz = entries < 0 ? -1000000 * entries : entries,
            .remarks = std::to_string(id_.infog[12]) + " delayed"};
  }

 private:
  MUMPS_INT& control(int number) { return id_.icntl[number - 1]; }

  void call(Job job) {
    id_.job = job;
    mumps(&id_);
  }

  void check() const {
    if (id_.infog[0] < 0) {
      throw std::runtime_error("MUMPS error " + std::to_string(id_.infog[0]) + " in job " +
                               std::to_string(id_.job));
    }
  }

  void run(Job job) {
    call(job);
    check();
  }

  Instance id_{};
  double most_flops_ = std::numeric_limits<double>::infinity();
  std::vector<MUMPS_INT> rows_;
  std::vector<MUMPS_INT> columns_;
};

}  // namespace

std::unique_ptr<Solver> make_solver(const Traits& traits, const Settings& settings) {
  if (traits.complex) return std::make_unique<Mumps<ZMUMPS_STRUC_C, zmumps_c>>(traits, settings);
  return std::make_unique<Mumps<DMUMPS_STRUC_C, dmumps_c>>(traits, settings);
}

}  // namespace bench
