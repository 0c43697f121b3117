// Device memory, pinned memory and copies. Each block is a mapping that ends at a guard page. A
// protection key keeps the host out of device memory, as on a real card.
#include <sys/mman.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <string_view>
#include <vector>

#include "internal.hpp"

namespace emulator {
namespace {

constexpr std::size_t capacity = std::size_t{8} << 30;
constexpr std::size_t page = 4096;
constexpr std::size_t alignment = 256;

struct Allocation {
  std::size_t bytes;
  cudaMemoryType type;
};

auto& allocations = *new std::map<const char*, Allocation>;
std::size_t used = 0;

const int key = [] {
  const int made = pkey_alloc(0, PKEY_DISABLE_ACCESS);
  // Not in the command, whose tests read what it prints.
  if (made < 0 && std::string_view(program_invocation_short_name).starts_with("test_"))
    std::fputs("No protection keys: the host can touch device memory unseen.\n", stderr);
  return made;
}();

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

// What lies in a block's pages before it.
std::size_t lead(std::size_t bytes) {
  return round_up(bytes, page) - round_up(bytes, alignment);
}

cudaError_t allocate(void** block, std::size_t bytes, cudaMemoryType type) {
  const auto lock = enter();
  *block = nullptr;
  if (bytes == 0) return cudaSuccess;
  const bool on_device = type == cudaMemoryTypeDevice;
  if (on_device && bytes > capacity - used) drain_all();
  if (on_device && bytes > capacity - used) return record(cudaErrorMemoryAllocation);
  const std::size_t length = round_up(bytes, page);
  auto* pages = static_cast<char*>(
      mmap(nullptr, length + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (pages == MAP_FAILED ||
      pkey_mprotect(pages, length, PROT_READ | PROT_WRITE, on_device ? key : -1) != 0)
    fault("the host is out of memory");
  open_device_memory(true);
  std::memset(pages, poison, length);
  open_device_memory(false);
  if (on_device) used += bytes;
  *block = pages + lead(bytes);
  allocations[pages + lead(bytes)] = {bytes, type};
  return cudaSuccess;
}

void release(void* block) {
  if (block == nullptr) return;
  const auto entry = allocations.extract(static_cast<char*>(block));
  if (!entry) fault("a block is freed that was not allocated");
  const auto [bytes, type] = entry.mapped();
  if (type == cudaMemoryTypeDevice) used -= bytes;
  munmap(static_cast<char*>(block) - lead(bytes), round_up(bytes, page) + page);
}

// Faults if the range begins in a block and ends beyond it.
cudaMemoryType type_of(const void* place, std::size_t bytes = 0) {
  const auto* begin = static_cast<const char*>(place);
  auto next = allocations.upper_bound(begin);
  if (next == allocations.begin()) return cudaMemoryTypeUnregistered;
  const auto& [start, allocation] = *--next;
  if (begin > start + allocation.bytes) return cudaMemoryTypeUnregistered;
  if (begin + bytes > start + allocation.bytes) fault("a copy passes the end of its block");
  return allocation.type;
}

}  // namespace

void open_device_memory(bool open) {
  if (key >= 0) pkey_set(key, open ? 0 : PKEY_DISABLE_ACCESS);
}

// A word counts as an address if it is aligned and something is mapped there.
void check_argument(std::span<const std::byte> bytes) {
  const auto lock = enter();
  for (std::size_t at = 0; at + sizeof(char*) <= bytes.size(); at += sizeof(char*)) {
    char* place = nullptr;
    std::memcpy(&place, &bytes[at], sizeof place);
    const auto word = reinterpret_cast<std::uintptr_t>(place);
    if (word >> 46 != 1 || word % 4 != 0 || type_of(place) != cudaMemoryTypeUnregistered) continue;
    unsigned char resident = 0;
    if (mincore(place - word % page, 1, &resident) == 0 && (resident & 1) != 0)
      fault("a kernel is given an address in pageable memory");
  }
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaMalloc(void** block, std::size_t bytes) {
  const auto lock = enter();
  const cudaError_t error = refuse_in_capture();
  return error != cudaSuccess ? error : allocate(block, bytes, cudaMemoryTypeDevice);
}

// Frond never allocates in a capture, although CUDA would let it.
cudaError_t cudaMallocAsync(void** block, std::size_t bytes, cudaStream_t /*stream*/) {
  return cudaMalloc(block, bytes);
}

cudaError_t cudaMallocFromPoolAsync(void** block, std::size_t bytes, cudaMemPool_t /*pool*/,
                                    cudaStream_t /*stream*/) {
  return cudaMalloc(block, bytes);
}

cudaError_t cudaMallocHost(void** block, std::size_t bytes) {
  return allocate(block, bytes, cudaMemoryTypeHost);
}

cudaError_t cudaHostAlloc(void** block, std::size_t bytes, unsigned /*flags*/) {
  return cudaMallocHost(block, bytes);
}

cudaError_t cudaHostRegister(void* block, std::size_t bytes, unsigned /*flags*/) {
  const auto lock = enter();
  allocations[static_cast<char*>(block)] = {bytes, cudaMemoryTypeHost};
  return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void** mapped, void* block, unsigned /*flags*/) {
  *mapped = block;
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void* block) {
  const auto lock = enter();
  return record(allocations.erase(static_cast<char*>(block)) == 1 ? cudaSuccess
                                                                  : cudaErrorInvalidValue);
}

cudaError_t cudaFree(void* block) {
  const auto lock = enter();
  drain_all();
  release(block);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* block) {
  return cudaFree(block);
}

cudaError_t cudaFreeAsync(void* block, cudaStream_t stream) {
  return enqueue(stream, [=] { release(block); });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const auto lock = enter();
  *free = capacity - used;
  *total = capacity;
  return cudaSuccess;
}

// A pool keeps nothing.
cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* /*properties*/) {
  *pool = reinterpret_cast<cudaMemPool_t>(&allocations);
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*name*/,
                                    void* /*value*/) {
  return cudaSuccess;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*name*/, void* value) {
  *static_cast<std::uint64_t*>(value) = 0;
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* place) {
  const auto lock = enter();
  *attributes = {};
  attributes->type = type_of(place);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* block, int value, std::size_t bytes, cudaStream_t stream) {
  const auto lock = enter();
  if (bytes > 0 && type_of(block, bytes) == cudaMemoryTypeUnregistered)
    return record(cudaErrorInvalidValue);
  ++calls().transfers;
  return enqueue(stream, [=] { std::memset(block, value, bytes); });
}

cudaError_t cudaMemset(void* block, int value, std::size_t bytes) {
  const cudaError_t error = cudaMemsetAsync(block, value, bytes, nullptr);
  return error != cudaSuccess ? error : cudaStreamSynchronize(nullptr);
}

// As CUDA's does in practice, it reads pageable memory at once, and waits before it writes any.
cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_stride, const void* from,
                              std::size_t from_stride, std::size_t bytes, std::size_t count,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  const auto lock = enter();
  if (bytes == 0 || count == 0) return cudaSuccess;
  const std::size_t span = (count - 1) * from_stride + bytes;
  const cudaMemoryType target = type_of(to, (count - 1) * to_stride + bytes);
  const cudaMemoryType source = type_of(from, span);
  const auto direction = static_cast<cudaMemcpyKind>(2 * int{source == cudaMemoryTypeDevice} +
                                                     int{target == cudaMemoryTypeDevice});
  if ((kind != cudaMemcpyDefault && kind != direction) || bytes > std::min(to_stride, from_stride))
    return record(cudaErrorInvalidValue);
  ++calls().transfers;
  const auto* first = static_cast<const char*>(from);
  std::vector<char> staged(first, first + (source == cudaMemoryTypeUnregistered ? span : 0));
  const cudaError_t error = enqueue(stream, [=, staged = std::move(staged)] {
    const char* rows = staged.empty() ? first : staged.data();
    for (std::size_t k = 0; k < count; ++k)
      std::memmove(static_cast<char*>(to) + k * to_stride, rows + k * from_stride, bytes);
  });
  const bool waits = error == cudaSuccess && target == cudaMemoryTypeUnregistered;
  return waits ? cudaStreamSynchronize(stream) : error;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  const cudaError_t error = cudaMemcpyAsync(to, from, bytes, kind, nullptr);
  return error != cudaSuccess ? error : cudaStreamSynchronize(nullptr);
}
