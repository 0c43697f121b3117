#include "gpu/multifrontal/schedule/program.hpp"

#include <algorithm>
#include <utility>

namespace frond::detail::gpu {

Program::Program(std::function<Address(Offset)> obtain, Offset chunk_bytes)
    : obtain_(std::move(obtain)), chunk_bytes_(chunk_bytes) {}

void Program::clear() {
  for (Chunk& chunk : chunks_) chunk.used = chunk.taken = 0;
  commands_.clear();
  stages_.clear();
  taken_ = 0;
  in_step_ = busy_ = {};
}

Address Program::store(std::span<const std::byte> bytes) {
  const std::size_t size = round_up(bytes.size(), sizeof(Address));
  auto chunk = std::find_if(chunks_.begin(), chunks_.end(),
                            [&](const Chunk& c) { return c.used + size <= c.mirror.size(); });
  if (chunk == chunks_.end()) {
    Array<std::byte> mirror(std::max<std::size_t>(size, chunk_bytes_));
    const Address base = obtain_(std::ssize(mirror));
    chunk = chunks_.insert(chunk, {base, std::move(mirror)});
  }
  std::copy(bytes.begin(), bytes.end(), chunk->mirror.data() + chunk->used);
  return chunk->base + std::exchange(chunk->used, chunk->used + size);
}

void Program::add(const Command& command, int lane) {
  if (lane == main_lane) {
    in_step_ = {};
  } else {
    if (!std::exchange(in_step_[lane], true)) commands_.emplace_back(Wait{lane, main_lane});
    busy_[lane] = true;
  }
  commands_.push_back(command);
}

Split Program::split(Split panels, SplitRoom& room) {
  if (room.used + panels.bytes() > room.bytes) {
    join();
    room.used = 0;
  }
  panels.copy = room.base + std::exchange(room.used, room.used + panels.bytes());
  add(panels, main_lane);
  return panels;
}

void Program::join() {
  for (int lane = 0; lane < lane_count; ++lane) {
    if (std::exchange(busy_[lane], false)) add(Wait{main_lane, lane}, main_lane);
  }
}

Program::News Program::take_news() {
  News news{{}, commands().subspan(std::exchange(taken_, commands_.size()))};
  for (Chunk& chunk : chunks_) {
    if (chunk.taken == chunk.used) continue;
    const std::size_t begin = std::exchange(chunk.taken, chunk.used);
    news.uploads.push_back({chunk.base + begin, {&chunk.mirror[begin], chunk.used - begin}});
  }
  in_step_ = {};  // every lane must wait for the next uploads, on the main lane
  return news;
}

}  // namespace frond::detail::gpu
