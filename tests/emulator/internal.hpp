// What the emulator's sources share.
#pragma once

#include <mutex>

#include "calls.hpp"
#include "emulator.hpp"

namespace emulator {

// Fresh memory is full of this: a huge number, as an index or as a scalar.
inline constexpr int poison = 0x7f;

// Holds the whole emulator for one call. As in CUDA, that makes the device current.
[[nodiscard]] std::unique_lock<std::recursive_mutex> enter();

// Keeps an error for cudaGetLastError, and returns it.
cudaError_t record(cudaError_t error);

// Lets this thread touch device memory, or takes that right away.
void open_device_memory(bool open);

// The run of a whole grid, or nothing if CUDA would refuse its shape.
std::function<void()> grid_work(dim3 blocks, dim3 threads, std::size_t shared_bytes,
                                std::function<void()> thread);

// Does the work of all streams.
void drain_all();

// Breaks off a capture that forbids this thread to allocate or to wait, and says so.
cudaError_t refuse_in_capture();

}  // namespace emulator
