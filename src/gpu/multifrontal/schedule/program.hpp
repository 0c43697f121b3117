// A factorization as a list of commands on a few lanes, which are CUDA streams. The first
// factorization runs the commands as they are recorded, and later ones replay them.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <variant>
#include <vector>

#include "core/array.hpp"
#include "gpu/multifrontal/schedule/spiller.hpp"
#include "gpu/multifrontal/schedule/split_products.hpp"
#include "gpu/runtime/lane_numbers.hpp"

namespace frond::detail::gpu {

enum class Kernel {  // see kernels/kernels.hpp
  gather,
  add_entries,
  add_crowds,
  inherit,
  small,
  restore,
  update,
  swap,
  step,
  invert_diagonal,
  partners,
  finish,
  contribute,
};

struct Launch {
  Kernel kernel;
  int lane = main_lane;
  int small_class = 0;
  Address tasks = 0;
  Index count = 0;
  Index tiles = 0;
};

// What follows on `lane` waits for all that is now on `other`.
struct Wait {
  int lane;
  int other;
};

// This much more of the work is done once the main lane gets here.
struct Checkpoint {
  double fraction;
};

using Command = std::variant<Launch, Product, Split, SplitProduct, Wait, Move, Checkpoint>;

// The commands since the last stage factor these fronts, and leave their children's contributions
// intact.
struct Stage {
  Range fronts;
  std::size_t end;
};

struct Upload {
  Address to;
  std::span<const std::byte> bytes;
};

// A command follows all earlier ones on its own lane and on the main lane.
class Program {
 public:
  // `obtain(bytes)` supplies device memory for tasks, in chunks of at least `chunk_bytes`.
  Program(std::function<Address(Offset)> obtain, Offset chunk_bytes);

  void clear();

  // Returns where the tasks will lie on the device.
  template <class Task>
  Address launch(Launch launch, std::span<const Task> tasks) {
    if (tasks.empty()) return 0;
    launch.tasks = store(std::as_bytes(tasks));
    launch.count = static_cast<Index>(tasks.size());
    add(launch, launch.lane);
    return launch.tasks;
  }
  void multiply(const Product& product) { add(product, product.lane); }
  void multiply(const SplitProduct& product) { add(product, product.lane); }
  // Places the copy in `room`, after a join if it must overwrite others.
  Split split(Split panels, SplitRoom& room);
  // A copy that this starts is on no lane, and only a landing waits for it.
  void move(const Move& move) { add(move, main_lane); }
  // Makes the main lane wait for the others.
  void join();
  void checkpoint(double fraction) { commands_.emplace_back(Checkpoint{fraction}); }

  // All lanes must have joined.
  void end_stage(Range fronts) { stages_.push_back({fronts, commands_.size()}); }

  [[nodiscard]] std::span<const Command> commands() const { return commands_; }
  [[nodiscard]] std::span<const Stage> stages() const { return stages_; }

  // What was added since the last call. The uploads go first, on the main lane.
  struct News {
    std::vector<Upload> uploads;
    std::span<const Command> commands;
  };
  News take_news();

 private:
  struct Chunk {
    Address base;
    Array<std::byte> mirror;
    std::size_t used = 0;
    std::size_t taken = 0;
  };

  Address store(std::span<const std::byte> bytes);
  void add(const Command& command, int lane);

  std::function<Address(Offset)> obtain_;
  Offset chunk_bytes_;
  std::vector<Chunk> chunks_;
  std::vector<Command> commands_;
  std::vector<Stage> stages_;
  std::size_t taken_ = 0;
  std::array<bool, lane_count> in_step_{};  // has waited for the main lane's last command
  std::array<bool, lane_count> busy_{};     // has commands that the main lane has not waited for
};

// Collects the tasks of one launch, and numbers their tiles.
template <class Task>
class TaskBatch {
 public:
  void add(Task task, Index tiles) {
    task.first_tile = tiles_;
    tiles_ += tiles;
    tasks_.push_back(task);
  }
  [[nodiscard]] bool empty() const { return tasks_.empty(); }

  // Leaves the batch empty.
  Address launch(Program& program, Kernel kernel, int lane = main_lane) {
    const Address address =
        program.launch<Task>({.kernel = kernel, .lane = lane, .tiles = tiles_}, tasks_);
    tasks_.clear();
    tiles_ = 0;
    return address;
  }

 private:
  std::vector<Task> tasks_;
  Index tiles_ = 0;
};

}  // namespace frond::detail::gpu
