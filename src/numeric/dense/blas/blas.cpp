// OpenBLAS keeps a table of work buffers, one for each call in progress. It prints a warning when
// the table is full, and ends or hangs the process when it cannot map a buffer. So a thread must
// take a "seat" to call it. There are fewer seats than the table has buffers, and a new seat is
// added only once its buffer has been mapped.
#include "numeric/dense/blas/blas.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <thread>

#include "core/message.hpp"

namespace frond::detail::host {
namespace {

// Address space for one buffer of OpenBLAS and as much again: it takes 128 MiB on x86-64. Little of
// it is ever touched.
constexpr std::size_t buffer_bytes = std::size_t{256} << 20;
// For a BLAS that has no table.
constexpr int most_seats = 1024;
// A call takes milliseconds, but never ends if a signal handler on its own thread has called
// `exit`.
constexpr std::chrono::seconds longest_wait_to_close{1};

// Address space that is held until it is needed.
struct Unmap {
  void operator()(void* room) const { munmap(room, buffer_bytes); }
};
std::unique_ptr<void, Unmap> reserve_buffer() {
  void* room =
      mmap(nullptr, buffer_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return std::unique_ptr<void, Unmap>(room == MAP_FAILED ? nullptr : room);
}

[[noreturn]] void lack_memory() {
  throw Error(ErrorCode::out_of_memory, "there is no address space left for the BLAS");
}

PrivateLibrary load(const std::string& file) {
  if (file.empty()) throw Error(ErrorCode::bad_file, "Frond was built without a BLAS");
  if (!reserve_buffer()) lack_memory();  // the OpenMP build of OpenBLAS maps one as it loads
  return {file, serial_blas_environment()};
}

// The table has max(50, 2 MAX_THREADS) buffers, of which the OpenMP build keeps one. A build
// without threads locks the table only if it was made with USE_LOCKING.
int count_seats(const PrivateLibrary& library) {
  auto* const describe = library.find<const char*()>("openblas_get_config");
  if (describe == nullptr) return most_seats;
  const char* build = describe();
  if (std::strstr(build, "USE_TLS") != nullptr) {
    // Such a build has a buffer for each thread, which a private copy would never free.
    throw Error(ErrorCode::bad_file, "Frond cannot use an OpenBLAS that was built with USE_TLS");
  }
  constexpr std::string_view label = "MAX_THREADS=";
  const char* threads = std::strstr(build, label.data());
  if (threads == nullptr && std::strstr(build, "USE_LOCKING") == nullptr) return 1;
  return std::max(50, threads == nullptr ? 0 : 2 * std::atoi(threads + label.size())) - 1;
}

// y += factor x
template <class T>
void add_multiple(T factor, const T* x, Index count, T* y) {
  for (Index i = 0; i < count; ++i) y[i] += factor * x[i];
}

template <class T>
constexpr int scalar_index = 2 * is_complex<T> + !is_single<T>;

}  // namespace

std::vector<std::string> serial_blas_environment() {
  std::vector<std::string> environment{"OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1"};
  // These correct what OpenBLAS detects of the processor.
  for (const char* name : {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}) {
    if (const char* value = std::getenv(name)) environment.push_back(message({name, "=", value}));
  }
  return environment;
}

Blas::Blas(const std::string& file)
    : library_(load(file)), taken_(count_seats(library_)), products_(taken_.size()) {
  for (int k = 0; k < 4; ++k) {
    const std::string scalar(1, "sdcz"[k]);
    gemm_[k] = library_.find<Gemm>((scalar + "gemm_").c_str());
    trsm_[k] = library_.find<Trsm>((scalar + "trsm_").c_str());
    if (gemm_[k] == nullptr || trsm_[k] == nullptr) {
      throw Error(ErrorCode::bad_file, message({file, " is not a BLAS"}));
    }
  }
  if (!add_seat()) lack_memory();
}

template <class Body>
bool Blas::call(const Body& body) {
  ++calls_;
  const bool open = !closed_;
  if (open) body();
  --calls_;
  return open;
}

void Blas::close() {
  closed_ = true;
  const auto deadline = std::chrono::steady_clock::now() + longest_wait_to_close;
  while (calls_ > 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

void Blas::pause() {
  entrance_.lock();
  wait_for_seats();
}

void Blas::wait_for_seats() const {
  for (int seat = 0; seat < seat_count_; ++seat) {
    while (taken_[seat].load(std::memory_order_acquire)) std::this_thread::yield();
  }
}

bool Blas::add_seat() {
  if (seat_count_ == seat_limit()) return false;
  auto room = reserve_buffer();
  if (!room) return false;
  products_[seat_count_] = std::make_unique_for_overwrite<Tile>();
  auto* const take = library_.find<void*(int)>("blas_memory_alloc");
  auto* const give_back = library_.find<void(void*)>("blas_memory_free");
  if (take != nullptr && give_back != nullptr) {
    // OpenBLAS maps a new buffer only while all the others are in use.
    std::vector<void*> buffers(seat_count_ + 1);
    wait_for_seats();
    room.reset();
    call([&] {
      for (void*& buffer : buffers) buffer = take(0);
      for (void* buffer : buffers) give_back(buffer);
    });
  }
  ++seat_count_;
  return true;
}

int Blas::take_seat() {
  const std::lock_guard guard(entrance_);
  for (;;) {
    for (int seat = 0; seat < seat_count_; ++seat) {
      if (!taken_[seat].load(std::memory_order_acquire)) {
        taken_[seat].store(true, std::memory_order_relaxed);
        return seat;
      }
    }
    if (!add_seat()) std::this_thread::yield();
  }
}

Blas::Seat::Seat(Blas& blas) : blas_(blas), index_(blas.take_seat()) {}

template <class T>
ColumnMajor<const T> Blas::Seat::multiply(ColumnMajor<const T> a, ColumnMajor<const T> b) const {
  T* product = reinterpret_cast<T*>(blas_.products_[index_]->bytes.data());
  const T one{1};
  const T zero{};
  const bool done = blas_.call([&] {
    blas_.gemm_[scalar_index<T>]("N", "T", &a.rows, &b.rows, &a.columns, &one, a.data, &a.stride,
                                 b.data, &b.stride, &zero, product, &a.rows, 1, 1);
  });
  for (Index j = 0; !done && j < b.rows; ++j) {
    T* column = product + j * a.rows;
    std::fill_n(column, a.rows, zero);
    for (Index k = 0; k < a.columns; ++k) add_multiple(b.column(k)[j], a.column(k), a.rows, column);
  }
  return {product, a.rows, b.rows, a.rows};
}

template <class T>
void Blas::Seat::solve(ColumnMajor<const T> l, ColumnMajor<T> b) const {
  const T one{1};
  const bool done = blas_.call([&] {
    blas_.trsm_[scalar_index<T>]("R", "L", "T", "U", &b.rows, &b.columns, &one, l.data, &l.stride,
                                 b.data, &b.stride, 1, 1, 1, 1);
  });
  for (Index j = 0; !done && j < b.columns; ++j) {
    for (Index k = 0; k < j; ++k) add_multiple(-l.column(k)[j], b.column(k), b.rows, b.column(j));
  }
}

#define FROND_INSTANTIATE(T)                                                                     \
  template ColumnMajor<const T> Blas::Seat::multiply(ColumnMajor<const T>, ColumnMajor<const T>) \
      const;                                                                                     \
  template void Blas::Seat::solve(ColumnMajor<const T>, ColumnMajor<T>) const;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
