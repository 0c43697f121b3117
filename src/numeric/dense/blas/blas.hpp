// A BLAS that computes on the calling thread alone, and that many threads may call at once.
//
// The program's own BLAS will not do, since OpenBLAS has one thread setting for the whole process.
// This is a private copy, whose environment asks for one thread, so it starts no thread pool.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/types.hpp"
#include "numeric/dense/blas/private_library.hpp"

namespace frond::detail::host {

// The most rows and columns of a product. The BLAS packs its operands anew in each call, which
// smaller tiles repay less well, and larger ones leave fewer tasks for the threads.
inline constexpr Index blas_tile = 192;

template <class T>
struct ColumnMajor {
  T* data;
  Index rows;
  Index columns;
  Index stride;

  [[nodiscard]] T* column(Index j) const { return data + j * stride; }
};

// The environment of a private copy, which keeps it to the calling thread.
std::vector<std::string> serial_blas_environment();

class Blas {
 public:
  // `file` is a shared library with the Fortran interface and 32-bit integers. Throws `bad_file`
  // and `out_of_memory`.
  explicit Blas(const std::string& file);

  // `pause` waits for the calls in progress, and holds back all others until `resume`.
  void pause();
  void resume() { entrance_.unlock(); }

  // Ends the use of the library, which frees its buffers as the process exits. Threads that are
  // still factoring then get their products and solves from plain loops.
  void close();
  [[nodiscard]] bool closed() const { return closed_; }

  // How many threads may be inside it at once. Any more wait for a seat.
  [[nodiscard]] int seat_limit() const { return static_cast<int>(taken_.size()); }

  // One thread's right to call the BLAS. A thread holds one at most.
  class Seat {
   public:
    explicit Seat(Blas& blas);
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat() { blas_.taken_[index_].store(false, std::memory_order_release); }

    // Returns a b^T, which stays until the next product. Neither has over `blas_tile` rows.
    template <class T>
    [[nodiscard]] ColumnMajor<const T> multiply(ColumnMajor<const T> a,
                                                ColumnMajor<const T> b) const;
    // b = b l^-T, where l is lower triangular with a unit diagonal.
    template <class T>
    void solve(ColumnMajor<const T> l, ColumnMajor<T> b) const;

   private:
    Blas& blas_;
    int index_;
  };

 private:
  struct alignas(64) Tile {
    std::array<std::byte, sizeof(std::complex<double>) * blas_tile * blas_tile> bytes;
  };
  // The Fortran interface passes the lengths of its characters last.
  using Gemm = void(const char*, const char*, const int*, const int*, const int*, const void*,
                    const void*, const int*, const void*, const int*, const void*, void*,
                    const int*, std::size_t, std::size_t);
  using Trsm = void(const char*, const char*, const char*, const char*, const int*, const int*,
                    const void*, const void*, const int*, void*, const int*, std::size_t,
                    std::size_t, std::size_t, std::size_t);

  // Runs `body`, which calls the library, unless that is closed. Returns whether it ran.
  template <class Body>
  bool call(const Body& body);
  int take_seat();
  bool add_seat();
  void wait_for_seats() const;

  PrivateLibrary library_;
  std::array<Gemm*, 4> gemm_{};  // by scalar: s, d, c, z
  std::array<Trsm*, 4> trsm_{};
  std::mutex entrance_;  // held to take or add a seat, but not to leave one
  std::vector<std::atomic<bool>> taken_;
  std::vector<std::unique_ptr<Tile>> products_;  // by seat
  int seat_count_ = 0;
  std::atomic<int> calls_ = 0;  // in progress
  std::atomic<bool> closed_ = false;
};

}  // namespace frond::detail::host
