// The meaning of the instructions in src/gpu/runtime/ptx.cuh.
#pragma once

#include "gpu/runtime/native.cuh"

namespace frond::detail::gpu {

inline constexpr bool quick_tensor_cores = true;

inline void prefetch(const void* /*place*/) {}
inline void give_way() {
  emulator::yield();
}
inline unsigned long long add_in_turn(unsigned long long* counter, unsigned long long count) {
  return atomicAdd(counter, count);
}
inline double rough_reciprocal(double x) {
  return __hiloint2double(__double2hiint(1 / x), 0);
}

// Lane 4 i + k holds a(i, k) and b(k, i), and gets c(i, 2 k) and c(i, 2 k + 1).
template <class R>
void add_product(const emulator::Round& round, int a, int b, R& c0, R& c1) {
  const unsigned lane = threadIdx.x % emulator::lanes;
  for (unsigned k = 0; k < 4; ++k) {
    const double left = round.operands[lane / 4 * 4 + k][a];
    c0 += left * round.operands[lane % 4 * 8 + k][b];
    c1 += left * round.operands[lane % 4 * 8 + 4 + k][b];
  }
}

inline const emulator::Round& share_operands(std::initializer_list<double> operands) {
  emulator::Round& round = emulator::open_round();
  std::ranges::copy(operands, round.operands[threadIdx.x % emulator::lanes]);
  emulator::await_warp();
  return round;
}

inline void warp_product(double& c0, double& c1, double a, double b) {
  add_product(share_operands({a, b}), 0, 1, c0, c1);
}

// These two take one turn of the warp, where the templates that they displace take several.
inline void warp_product(float& c0, float& c1, float a, float b) {
  add_product(share_operands({a, b}), 0, 1, c0, c1);
}
inline double from_lane(double x, int source) {
  return share_operands({x}).operands[static_cast<unsigned>(source) % emulator::lanes][0];
}

template <class R>
void tensor_product(R& c0, R& c1, R& c2, R& c3, const R (&a)[4], R b0, R b1) {
  const emulator::Round& round = share_operands({a[0], a[1], a[2], a[3], b0, b1});
  add_product(round, 0, 4, c0, c1);
  add_product(round, 1, 4, c2, c3);
  add_product(round, 2, 5, c0, c1);
  add_product(round, 3, 5, c2, c3);
}

}  // namespace frond::detail::gpu
