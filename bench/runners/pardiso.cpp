// Intel MKL PARDISO. A setting is a zero-based index into `iparm` and its value, as "iparm12": "1".
#include "harness/solver.hpp"

#include <mkl_pardiso.h>
#include <mkl_service.h>

#include <array>
#include <vector>

namespace bench {
namespace {

// Zero-based places in `iparm`.
constexpr int refinement_steps = 7;
constexpr int perturbed_pivots = 13;
constexpr int factor_entries = 17;
constexpr int zero_based = 34;

enum Phase { release = -1, analysis = 11, factorization = 22, solution = 33 };
enum Substitution { forward = 331, diagonal = 332, backward = 333 };

MKL_INT matrix_type(const Traits& traits) {
  if (traits.kind == Kind::lu) return traits.complex ? 13 : 11;
  if (traits.kind == Kind::cholesky) return traits.complex ? 4 : 2;
  if (traits.hermitian) return -4;
  return traits.complex ? 6 : -2;
}

class Pardiso final : public Solver {
 public:
  Pardiso(const Traits& traits, const Settings& settings)
      : traits_(traits), type_(matrix_type(traits)) {
    pardisoinit(handle_.data(), &type_, iparm_.data());
    iparm_[zero_based] = 1;
    iparm_[factor_entries] = -1;
    for (const auto& [name, value] : settings) {
      iparm_.at(std::stoi(name.substr(std::string("iparm").size()))) = std::stoi(value);
    }
  }

  ~Pardiso() override { call(release, nullptr, nullptr, 1); }

  [[nodiscard]] Layout layout() const override {
    return {.upper = traits_.kind != Kind::lu, .full_diagonal = traits_.kind != Kind::lu};
  }

  void attach(const Input& input) override { input_ = input; }
  void analyse() override { run(analysis, input_.b, input_.x, 1); }
  void factor() override { run(factorization, input_.b, input_.x, 1); }

  void solve(double* b, double* x, int columns) override {
    iparm_[refinement_steps] = steps_;
    if (steps_ > 0 || iparm_[perturbed_pivots] == 0) return run(solution, b, x, columns);
    // After perturbing a pivot PARDISO refines unasked, unless it is called step by step.
    between_.resize(std::size_t{1} * input_.n * columns * (traits_.complex ? 2 : 1));
    if (traits_.kind == Kind::ldlt) {
      run(forward, b, x, columns);
      run(diagonal, x, between_.data(), columns);
    } else {
      run(forward, b, between_.data(), columns);
    }
    run(backward, between_.data(), x, columns);
  }

  bool set_refinement(int steps) override {
    steps_ = steps;
    return true;
  }

  [[nodiscard]] Details details() const override {
    MKLVersion version;
    mkl_get_version(&version);
    return {.version = "MKL " + std::to_string(version.MajorVersion) + "." +
                       std::to_string(version.UpdateVersion) + " PARDISO",
            .factor_nnz = iparm_[factor_entries],
            .remarks = std::to_string(iparm_[perturbed_pivots]) + " perturbed"};
  }

 private:
  MKL_INT call(MKL_INT phase, double* b, double* x, MKL_INT columns) {
    const MKL_INT one = 1;
    const MKL_INT silent = 0;
    MKL_INT error = 0;
    pardiso(handle_.data(), &one, &one, &type_, &phase, &input_.n, input_.values, input_.offsets,
            input_.indices, nullptr, &columns, iparm_.data(), &silent, b, x, &error);
    return error;
  }

  void run(MKL_INT phase, double* b, double* x, MKL_INT columns) {
    if (const MKL_INT error = call(phase, b, x, columns)) {
      throw std::runtime_error("PARDISO error " + std::to_string(error) + " in phase " +
                               std::to_string(phase));
    }
  }

  Traits traits_;
  MKL_INT type_;
  Input input_;
  std::array<void*, 64> handle_{};
  std::array<MKL_INT, 64> iparm_{};
  int steps_ = 0;
  std::vector<double> between_;
};

}  // namespace

std::unique_ptr<Solver> make_solver(const Traits& traits, const Settings& settings) {
  return std::make_unique<Pardiso>(traits, settings);
}

}  // namespace bench
