// The floating-point mode of a thread: how it rounds, and whether it flushes tiny results to zero.
// Off x86-64 the mode is neither read nor changed.
#pragma once

#include <limits>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace frond::detail {

class FloatMode {
 public:
#if defined(__x86_64__)
  static FloatMode current() {
    return FloatMode(_mm_getcsr() & ~exception_flags);
  }
  // Leaves the flags that record exceptions as they are.
  void adopt() const {
    const unsigned state = _mm_getcsr();
    if ((state & ~exception_flags) != bits_) _mm_setcsr((state & exception_flags) | bits_);
  }
#else
  static FloatMode current() {
    return FloatMode(0);
  }
  void adopt() const {}
#endif

  // Subnormal results become zero. Subnormal operands keep their value.
  [[nodiscard]] FloatMode flushing() const {
    return FloatMode(bits_ | flush_to_zero);
  }
  // The least positive number that does not count as zero. A program linked with -ffast-math has
  // no subnormal ones.
  template <class R>
  [[nodiscard]] R least() const {
    const bool flushes = (bits_ & (flush_to_zero | denormals_are_zero)) != 0;
    return flushes ? std::numeric_limits<R>::min() : std::numeric_limits<R>::denorm_min();
  }

 private:
  static constexpr unsigned exception_flags = 0x3f;
  static constexpr unsigned denormals_are_zero = 0x40;
  static constexpr unsigned flush_to_zero = 0x8000;

  explicit FloatMode(unsigned bits) : bits_(bits) {}
  unsigned bits_;
};

// Holds this thread in a mode for as long as it lives.
class FloatModeScope {
 public:
  explicit FloatModeScope(FloatMode mode) { mode.adopt(); }
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;
  ~FloatModeScope() { before_.adopt(); }

 private:
  FloatMode before_ = FloatMode::current();
};

}  // namespace frond::detail
