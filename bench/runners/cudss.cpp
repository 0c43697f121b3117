// NVIDIA cuDSS 1.0, with its OpenMP threading layer. Settings that leave its defaults:
// matching=none, pivoting=diagonal, pivoting=pairs, pivoting=none, ordering=amd, and levels=COUNT
// of dissection. With batch=COUNT, the values, b and x are those of so many systems in turn.
// With schur=COUNT, `factor` leaves in x the Schur complement on so many of the first unknowns.
// device_memory_limit=BYTES turns on its hybrid memory mode.
#include "harness/solver.hpp"

#include <cudss.h>
#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

namespace bench {
namespace {

void check(cudssStatus_t status, const std::string& what) {
  if (status != CUDSS_STATUS_SUCCESS) {
    throw std::runtime_error(what + ": cuDSS status " + std::to_string(status));
  }
}

// The layer lies beside the library, wherever the loader found that.
std::string threading_layer() {
  Dl_info library{};
  if (dladdr(dlsym(RTLD_DEFAULT, "cudssCreate"), &library) == 0) {
    throw std::runtime_error("cannot locate libcudss");
  }
  return std::filesystem::path(library.dli_fname).replace_filename("libcudss_mtlayer_gomp.so.1");
}

// Never destroyed: that would unload OpenMP under its own threads, a known fault of cuDSS.
cudssHandle_t handle() {
  static auto* const shared = [] {
    cudssHandle_t created = nullptr;
    const frond::Stream stream = device_place().stream();
    check(cudssCreate(&created), "cudssCreate");
    check(cudssSetStream(created, stream), "cudssSetStream");
    check(cudssSetThreadingLayer(created, threading_layer().c_str()), "cudssSetThreadingLayer");
    return created;
  }();
  return shared;
}

cudssMatrixType_t matrix_type(const Traits& traits) {
  if (traits.kind == Kind::lu) return CUDSS_MTYPE_GENERAL;
  if (traits.kind == Kind::cholesky) return traits.complex ? CUDSS_MTYPE_HPD : CUDSS_MTYPE_SPD;
  return traits.hermitian ? CUDSS_MTYPE_HERMITIAN : CUDSS_MTYPE_SYMMETRIC;
}

using Matrix = std::shared_ptr<cudssMatrix>;

class Cudss final : public Solver {
 public:
  Cudss(const Traits& traits, const Settings& settings)
      : traits_(traits), scalar_(traits.complex ? CUDA_C_64F : CUDA_R_64F) {
    check(cudssDataCreate(handle(), &data_), "cudssDataCreate");
    check(cudssConfigCreate(&config_), "cudssConfigCreate");
    for (const auto& [name, value] : settings) choose(name, value);
  }

  ~Cudss() override {
    cudssDataDestroy(handle(), data_);
    cudssConfigDestroy(config_);
  }

  [[nodiscard]] Layout layout() const override { return {.upper = traits_.kind != Kind::lu}; }
  [[nodiscard]] Place& place() const override { return device_place(); }

  void attach(const Input& input) override {
    input_ = input;
    cudssMatrix_t a = nullptr;
    check(cudssMatrixCreateCsr(
              &a, input.n, input.n, input.nnz, input.offsets, nullptr, input.indices, input.values,
              CUDA_R_32I, CUDA_R_32I, scalar_, matrix_type(traits_),
              layout().upper ? CUDSS_MVIEW_UPPER : CUDSS_MVIEW_FULL, CUDSS_BASE_ZERO),
          "cudssMatrixCreateCsr");
    a_ = Matrix(a, cudssMatrixDestroy);
    b_ = dense(input.b, 1);
    x_ = dense(input.x, 1);
    if (interface_ == 0) return;
    set(CUDSS_CONFIG_SCHUR_MODE, 1);
    std::vector<int> marks(input.n);
    std::fill_n(marks.begin(), interface_, 1);
    check(cudssDataSet(handle(), data_, CUDSS_DATA_USER_SCHUR_INDICES, marks.data(),
                       marks.size() * sizeof(int)),
          "cudssDataSet");
  }

  void analyse() override {
    check(execute(CUDSS_PHASE_ANALYSIS, b_, x_), "analysis");
    if (memory_limit_ == 0) return;
    // It gets the least that it accepts, if that is more.
    set(CUDSS_CONFIG_HYBRID_DEVICE_MEMORY_LIMIT,
        std::max(memory_limit_, query<std::int64_t>(CUDSS_DATA_HYBRID_DEVICE_MEMORY_MIN)));
  }

  void factor() override {
    check(cudssMatrixSetValues(a_.get(), input_.values), "cudssMatrixSetValues");
    check(execute(factored_ ? CUDSS_PHASE_REFACTORIZATION : CUDSS_PHASE_FACTORIZATION, b_, x_),
          "factorization");
    factored_ = true;
    if (interface_ == 0) return;
    const Matrix s = dense(input_.x, interface_, interface_);
    cudssMatrix_t target = s.get();
    std::size_t written = 0;
    check(cudssDataGet(handle(), data_, CUDSS_DATA_SCHUR_MATRIX, &target, sizeof(cudssMatrix_t),
                       &written),
          "the Schur complement");
  }

  void solve(double* b, double* x, int columns) override {
    solve_b_ = dense(b, columns);
    solve_x_ = dense(x, columns);
    const cudssStatus_t status = execute(CUDSS_PHASE_SOLVE, solve_b_, solve_x_);
    if (status != CUDSS_STATUS_IR_FAILED) check(status, "solve");  // the harness judges the answer
  }

  bool set_refinement(int steps) override {
    set(CUDSS_CONFIG_IR_N_STEPS, steps);
    return true;
  }

  [[nodiscard]] Details details() const override {
    return {.version = "cuDSS " + version(MAJOR_VERSION) + "." + version(MINOR_VERSION) + "." +
                       version(PATCH_LEVEL),
            .factor_nnz = query<std::int64_t>(CUDSS_DATA_LU_NNZ),
            .remarks = std::to_string(query<int>(CUDSS_DATA_NPIVOTS)) + " perturbed, info " +
                       std::to_string(query<int>(CUDSS_DATA_INFO))};
  }

 private:
  static std::string version(libraryPropertyType part) {
    int number = 0;
    check(cudssGetProperty(part, &number), "cudssGetProperty");
    return std::to_string(number);
  }

  // -1 where cuDSS has no answer.
  template <class T>
  [[nodiscard]] T query(cudssDataParam_t parameter) const {
    T value = 0;
    std::size_t written = 0;
    const auto status = cudssDataGet(handle(), data_, parameter, &value, sizeof value, &written);
    return status == CUDSS_STATUS_SUCCESS ? value : -1;
  }

  template <class T>
  void set(cudssConfigParam_t parameter, T value) {
    check(cudssConfigSet(config_, parameter, &value, sizeof value), "cudssConfigSet");
  }

  void choose(const std::string& name, const std::string& value) {
    if (name == "matching" && value == "none") {
      set(CUDSS_CONFIG_MATCHING_ALG, CUDSS_MATCHING_ALG_NONE);
    } else if (name == "pivoting" && value == "diagonal") {
      set(CUDSS_CONFIG_PIVOT_TYPE, CUDSS_PIVOT_DIAGONAL);
    } else if (name == "pivoting" && value == "none") {
      set(CUDSS_CONFIG_PIVOT_TYPE, CUDSS_PIVOT_NONE);
    } else if (name == "ordering" && value == "amd") {
      set(CUDSS_CONFIG_REORDERING_ALG, CUDSS_REORDERING_ALG_AMD);
    } else if (name == "pivoting" && value == "pairs") {
      set(CUDSS_CONFIG_PIVOT_TYPE, CUDSS_PIVOT_BUNCH_KAUFMAN);
    } else if (name == "levels") {
      set(CUDSS_CONFIG_ND_NLEVELS, std::stoi(value));
    } else if (name == "schur") {
      interface_ = std::stoi(value);
    } else if (name == "device_memory_limit") {
      set(CUDSS_CONFIG_HYBRID_MEMORY_MODE, 1);
      memory_limit_ = std::stoll(value);
    } else if (name == "batch") {
      set(CUDSS_CONFIG_UBATCH_SIZE, std::stoi(value));
    } else {
      throw std::runtime_error("unknown setting " + name + "=" + value);
    }
  }

  [[nodiscard]] Matrix dense(double* values, int columns) const {
    return dense(values, input_.n, columns);
  }
  [[nodiscard]] Matrix dense(double* values, int rows, int columns) const {
    cudssMatrix_t matrix = nullptr;
    check(
        cudssMatrixCreateDn(&matrix, rows, columns, rows, values, scalar_, CUDSS_LAYOUT_COL_MAJOR),
        "cudssMatrixCreateDn");
    return {matrix, cudssMatrixDestroy};
  }

  cudssStatus_t execute(cudssPhase_t phase, const Matrix& b, const Matrix& x) {
    return cudssExecute(handle(), phase, config_, data_, a_.get(), x.get(), b.get());
  }

  Traits traits_;
  cudaDataType_t scalar_;
  Input input_;
  std::int64_t memory_limit_ = 0;  // of its hybrid memory mode
  cudssConfig_t config_ = nullptr;
  cudssData_t data_ = nullptr;
  Matrix a_;
  Matrix b_;
  Matrix x_;
  Matrix solve_b_;  // kept while the solve is in flight
  Matrix solve_x_;
  int interface_ = 0;
  bool factored_ = false;
};

}  // namespace

std::unique_ptr<Solver> make_solver(const Traits& traits, const Settings& settings) {
  return std::make_unique<Cudss>(traits, settings);
}

}  // namespace bench
