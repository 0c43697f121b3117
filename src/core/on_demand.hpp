// A value that is given, or else made when it is first read. The host holds in this way what lies
// in a GPU's memory, so that it is fetched only if something asks for it.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

namespace frond::detail {

// Copies share what is still to be made. Reading is safe from several threads.
template <class X>
class OnDemand {
 public:
  OnDemand() = default;
  OnDemand(X value) : value_(std::move(value)) {}

  static OnDemand from(std::function<X()> make) {
    OnDemand result;
    result.promised_ = std::make_shared<Promised>();
    result.promised_->make = std::move(make);
    return result;
  }

  const X& operator*() const { return promised_ ? promised_->get() : value_; }
  const X* operator->() const { return &**this; }

  // Makes the value this object's own.
  X& edit() {
    if (promised_) {
      value_ = promised_->get();
      promised_.reset();
    }
    return value_;
  }

  [[nodiscard]] bool is_made() const { return !promised_ || promised_->made; }
  // An empty value unless it is made.
  [[nodiscard]] const X& so_far() const { return is_made() ? **this : value_; }

 private:
  struct Promised {
    std::function<X()> make;
    std::mutex mutex;
    std::atomic<bool> made = false;
    X value{};

    const X& get() {
      if (made) return value;
      const std::lock_guard guard(mutex);
      if (!made) value = make();
      made = true;
      return value;
    }
  };

  X value_{};
  std::shared_ptr<Promised> promised_;
};

}  // namespace frond::detail
