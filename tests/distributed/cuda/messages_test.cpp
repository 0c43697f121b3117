// Contributions that are sent from device memory. This program's own MPI_Isend counts such
// messages, and can stand in for an MPI that reads them, through MPI's profiling interface.
#include "distributed/comparison.hpp"
#include "distributed/cube.hpp"
#include "support/cuda_resources.hpp"
#include "support/devices.hpp"
#include "support/spills.hpp"

namespace frond::test {
namespace {

// Sets FROND_DEVICE_MESSAGES for as long as it lives. It copies messages to the host for the MPI
// only under `always`, so with no setting the MPI must do what it says it can.
class Post {
 public:
  explicit Post(const char* setting) : stages_(std::string_view(setting) == "always") {
    setenv("FROND_DEVICE_MESSAGES", setting, 1);
    current = this;
  }
  Post(const Post&) = delete;
  Post& operator=(const Post&) = delete;
  ~Post() {
    unsetenv("FROND_DEVICE_MESSAGES");
    current = nullptr;
  }

  // The library has one message from the device under way at a time.
  const void* pass(const void* data, int bytes) {
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, data));
    if (attributes.type != cudaMemoryTypeDevice) return data;
    largest_ = std::max(largest_, bytes);
    if (!stages_) return data;
    staged_.resize(bytes);
    const OwnStream apart;  // so that work which the library has not waited for is missed
    check(cudaMemcpyAsync(staged_.data(), data, bytes, cudaMemcpyDeviceToHost, apart));
    check(cudaStreamSynchronize(apart));
    return staged_.data();
  }

  // The bytes of the largest message that any rank has sent from device memory. Collective.
  [[nodiscard]] int largest() const {
    int most = 0;
    MPI_Allreduce(&largest_, &most, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return most;
  }

  static inline Post* current = nullptr;

 private:
  bool stages_;
  int largest_ = 0;
  std::vector<std::byte> staged_;
};

class MessagesOnGpu : public testing::Test {
 protected:
  void SetUp() override {
    require(Device::gpu);
    if (rank_count() == 1) GTEST_SKIP() << "one rank sends nothing";
  }

  EagerSharing eager_;
};

constexpr std::string_view from_device = "were sent from device memory";

// An unrefined solution, and the report.
template <class T>
std::pair<DenseMatrix<T>, Report> apply_factors(const Matrix<T>& a, const Options& options,
                                                const Context& context) {
  const Spread<T> spread(a);
  distributed::Factorization<T> factors(MPI_COMM_WORLD, spread.view(), options,
                                        context.with_threads(1));
  EXPECT_TRUE(factors.factor(spread.values));
  const DenseMatrix<T> b = random_block<T>(a.n());
  DenseMatrix<T> x = b;
  factors.apply(spread.part(x.view()), spread.part(x.view()));
  spread.complete(x);
  EXPECT_LE(backward_error(a, b, x), is_single<T> ? 1e-3 : 1e-12);
  return {x, factors.report()};
}

// Returns the bytes of the largest message from device memory.
template <class T>
int expect_same_bits(const Matrix<T>& a, const Options& options, const Context& context) {
  std::optional<DenseMatrix<T>> first;
  int largest = 0;
  for (const std::string_view setting : {"never", "", "always"}) {
    SCOPED_TRACE(setting);
    const Post post(setting.data());
    const auto [x, report] = apply_factors(a, options, context);
    largest = post.largest();
    EXPECT_EQ(is_noted(report, from_device), largest > 0);
    EXPECT_EQ(is_noted(report, "went through host memory"), largest == 0);
    if (!setting.empty()) {
      EXPECT_EQ(largest > 0, setting == "always");
    }
    if (!first) first = x;
    EXPECT_EQ(std::memcmp(&x(0, 0), &(*first)(0, 0), a.n() * sizeof(T)), 0);
  }
  return largest;
}

const Options delaying = Options(unaided).pivot_threshold(0.45);

TEST_F(MessagesOnGpu, EveryKindInEveryScalarHasTheSameBitsEitherWay) {
  for_each_scalar([]<class T>(T) {
    for (const Shape shape :
         {Shape::definite, Shape::hermitian, Shape::symmetric, Shape::general}) {
      SCOPED_TRACE(testing::Message() << sizeof(T) << " bytes, shape " << static_cast<int>(shape));
      expect_same_bits(cube(5, shape).matrix<T>(), delaying, Device::gpu);
    }
  });
}

TEST_F(MessagesOnGpu, ARankWithoutAGpuReceivesThem) {
  expect_same_bits(cube(7, Shape::general, 2).matrix(), delaying,
                   this_rank() == 1 ? Device::cpu : Device::gpu);
}

TEST_F(MessagesOnGpu, ManyRootsFillSeveralMessages) {
  constexpr int hubs = 150;
  Random random(4);
  Entries a{hubs + 150 * rank_count()};
  for (int i = 0; i < a.n; ++i) {
    a(i, i) = 100;
    for (int j = 0; j < std::min(i, hubs); ++j) {
      if (i >= hubs && random.one_in(3)) continue;
      a(i, j) = Complex(random.between(-1, 1), 1);
      a(j, i) = random.between(-1, 1);
    }
  }
  std::vector<int> leaves_first(a.n);
  for (int k = 0; k < a.n; ++k) leaves_first[k] = (k + hubs) % a.n;
  EXPECT_GT(expect_same_bits(a.matrix<Complex>(), Options(unaided).permutation(leaves_first),
                             Device::gpu),
            15 << 17);
}

TEST_F(MessagesOnGpu, TheCallersAllocatorKeepsThemOnTheHost) {
  const Post post("always");
  const Context context = Context::gpu().with_allocator(std::make_shared<FailingAllocator>());
  const Report report = apply_factors(cube(5, Shape::definite).matrix(), unaided, context).second;
  EXPECT_TRUE(is_noted(report, "since the context has an allocator"));
  EXPECT_EQ(post.largest(), 0);
}

// Raises a limit of the last rank until all send from the device. Counts the failures, and the
// successes of that rank through host memory.
std::pair<int, int> raise_limit(const char* name) {
  const Post post("always");
  const Matrix<double> a = cube(6, Shape::general).matrix();
  std::pair<int, int> counts;
  for (std::int64_t limit = 10'000;; limit += limit / 4) {
    Options options = unaided;
    if (this_rank() == rank_count() - 1) options.set(name, std::to_string(limit));
    std::string outcome = "done";
    bool cramped = true;
    try {
      cramped = is_noted(apply_factors(a, options, Device::gpu).second, "no room for a message");
      counts.second += cramped ? 1 : 0;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::out_of_memory);
      outcome = error.what();
      ++counts.first;
    }
    EXPECT_TRUE(same_everywhere(outcome));
    if (!cramped) return counts;
  }
}

TEST_F(MessagesOnGpu, TheMemoryLimitsOfOneRank) {
  EXPECT_GT(raise_limit("host_memory_limit").first, 10);
  const auto [failures, detours] = raise_limit("device_memory_limit");
  EXPECT_GT(failures, 0);
  EXPECT_GT(detours, 0);
}

}  // namespace
}  // namespace frond::test

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  frond::test::Post* const post = frond::test::Post::current;
  if (post != nullptr && type == MPI_BYTE) data = post->pass(data, count);
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}
