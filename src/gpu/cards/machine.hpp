// The machine's GPUs as plain data, whether Frond can use each, and how fast it is. Nothing here
// creates a CUDA context.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace frond::detail::gpu {

// An architecture is a compute capability times ten: 86 for 8.6.
struct Card {
  int architecture = 0;
  int multiprocessors = 0;
  double clock_hertz = 0;
  double bytes_per_second = 0;
  int single_to_double = 2;  // the ratio of their peak rates, without tensor cores
  bool has_memory_pools = true;
  bool prohibited = false;  // by its compute mode
};

// What the build holds for one architecture.
struct Code {
  int architecture;
  bool binary = true;
  bool ptx = true;
};

// Versions are CUDA's: 12080 for 12.8.
struct Machine {
  int toolkit_version = 0;  // zero in a build without CUDA
  int driver_version = 0;   // zero if there is no driver
  std::string failure;      // why a driver could not list its cards
  std::vector<Card> cards;
  std::vector<Code> code;
  std::string cublas;  // the library's soname
};

// Asks the CUDA driver, which takes up to a second. `machine` does so once, and keeps the answer.
Machine survey();
const Machine& machine();

// For tests: while it lives, `machine` returns another description.
class StandIn {
 public:
  explicit StandIn(Machine description);
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn();

 private:
  Machine machine_;
  const Machine* replaced_;
};

// The code for these architectures, where `setting` is CMAKE_CUDA_ARCHITECTURES with spaces.
std::vector<Code> code_for(const std::vector<int>& architectures, std::string_view setting);

// The one test of whether GPU `index` can be used. It is empty if so, and otherwise the reason.
std::string obstacle(int index);
inline bool is_usable(int index) {
  return obstacle(index).empty();
}
// The obstacle if a user would want to hear of it: not if the build or the machine has no GPU.
std::string notable_obstacle(int index);

// How many times longer a card takes than the H200 on which the cost models were fitted.
struct Slowdown {
  double double_flops = 1;
  double single_flops = 1;
  double memory = 1;
};
Slowdown slowdown_of(const Card& card);
// All ones if there is no such card.
Slowdown slowdown_of(int index);

// Whether its tensor cores multiply doubles faster than its other cores do.
bool has_double_tensor_cores(const Card& card);
// Whether three products in FP16 with sums in FP32 are much quicker than one in FP32. The cards for
// data centres make 15 in that time or more, and the GeForce cards 2.
bool has_quick_half_products(const Card& card);

}  // namespace frond::detail::gpu
