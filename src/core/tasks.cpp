#include "core/tasks.hpp"

#include <omp.h>
#include <pthread.h>

#include <chrono>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "core/alone.hpp"
#include "core/float_mode.hpp"
#include "core/quotas.hpp"
#include "core/shares.hpp"
#include "core/team_pool.hpp"

namespace frond::detail {
namespace {

// How long an idle thread polls before it sleeps: several times the cost of waking it in a virtual
// machine. For most of that time it lets any other thread have its core.
constexpr std::chrono::microseconds polling_time{1500};
constexpr std::chrono::microseconds spinning_time{200};

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

// Polls until `done()`, for at most the polling time.
template <class Predicate>
bool poll(const Predicate& done) {
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    for (int i = 0; i < 32; ++i) {
      if (done()) return true;
      relax();
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > polling_time) return false;
    if (waited > spinning_time) std::this_thread::yield();
  }
}

struct Loop;
thread_local const Loop* current_loop = nullptr;

struct Loop {
  Loop(Offset count, Callback<Offset> body) : count(count), body(body) {}

  void work() {
    const Loop* const outer = std::exchange(current_loop, this);
    try {
      for (Offset i = next++; i < count; i = next++) body(i);
    } catch (...) {
      next = count;
      if (!failed.exchange(true)) error = std::current_exception();
    }
    current_loop = outer;
  }

  const Loop* opened_in = current_loop;
  Offset count;
  Callback<Offset> body;
  FloatMode mode = FloatMode::current();  // helpers adopt it, so it is no matter who runs a call
  std::atomic<Offset> next = 0;
  std::atomic<int> helpers = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error;
  Loop* older = nullptr;
};

}  // namespace

void SpinLock::lock() {
  for (int tries = 0; held_.load(std::memory_order_relaxed) || held_.exchange(true); ++tries) {
    tries < 1000 ? relax() : std::this_thread::yield();
  }
}

class Team {
 public:
  explicit Team(int size) : size_(size), idle_(size - 1) {}
  [[nodiscard]] int idle() const { return idle_.load(std::memory_order_relaxed); }
  [[nodiscard]] int size() const { return size_; }

  void run(Loop& loop, bool helps) {
    {
      const std::lock_guard guard(lock_);
      loop.older = std::exchange(loops_, &loop);
      ++listed_;
    }
    announce();
    loop.work();
    {
      const std::lock_guard guard(lock_);
      Loop** link = &loops_;
      while (*link != &loop) link = &(*link)->older;
      *link = loop.older;
      --listed_;
    }
    const auto finished = [&] { return loop.helpers == 0; };
    if (helps) ++idle_;
    for (unsigned seen = news_; !finished(); seen = news_) {
      if (helps && help_loop()) continue;
      if (!poll([&] { return finished() || (helps && news_ != seen); })) news_.wait(seen);
    }
    if (helps) --idle_;
  }

  void add(TaskGroup& group, std::function<void()> body) {
    {
      const std::lock_guard guard(lock_);
      if (!tasks_) tasks_.emplace();
      tasks_->push_back({&group, std::move(body)});
      ++group.pending_;
      ++listed_;
    }
    announce();
  }

  void wait_for(const TaskGroup& group) {
    ++idle_;
    serve_until(true, [&] { return group.pending_ == 0; });
    --idle_;
  }

  template <class Predicate>
  void serve_until(bool newest_first, const Predicate& done) {
    for (unsigned seen = news_; !done(); seen = news_) {
      if (help_loop() || run_task(newest_first)) continue;
      if (!poll([&] { return news_ != seen; })) news_.wait(seen);
    }
  }

  // Any other work might come to wait for the call that this thread has begun.
  void await(const std::atomic<bool>& flag) {
    ++idle_;
    for (unsigned seen = news_; !flag; seen = news_) {
      if (help_loop(current_loop)) continue;
      poll([&] { return flag || news_ != seen; });
    }
    --idle_;
  }

  void announce() {
    ++news_;
    news_.notify_all();
  }

  std::pmr::memory_resource* pool = nullptr;
  bool awake = true;  // if not, its first thread is alone

 private:
  struct Task {
    TaskGroup* group;
    std::function<void()> body;
  };

  // With a loop that a call of `outer` has opened, if that is given.
  bool help_loop(const Loop* outer = nullptr) {
    if (listed_ == 0) return false;
    std::unique_lock guard(lock_);
    Loop* loop = loops_;
    while (loop != nullptr &&
           (loop->next >= loop->count || (outer != nullptr && loop->opened_in != outer)))
      loop = loop->older;
    if (loop == nullptr) return false;
    ++loop->helpers;
    guard.unlock();
    --idle_;
    {
      const FloatModeScope scope(loop->mode);
      loop->work();
    }
    ++idle_;
    if (--loop->helpers == 0) announce();
    return true;
  }

  bool run_task(bool newest) {
    if (listed_ == 0) return false;
    std::unique_lock guard(lock_);
    if (!tasks_ || tasks_->empty()) return false;
    Task task = std::move(newest ? tasks_->back() : tasks_->front());
    newest ? tasks_->pop_back() : tasks_->pop_front();
    --listed_;
    guard.unlock();
    --idle_;
    TaskGroup& group = *task.group;
    try {
      if (!group.failed_) task.body();
    } catch (...) {
      if (!group.failed_.exchange(true)) group.error_ = std::current_exception();
    }
    task.body = nullptr;
    ++idle_;
    if (--group.pending_ == 0) announce();
    return true;
  }

  int size_;
  // Threads that poll a cache line slow those that write it, so there are three.
  alignas(64) SpinLock lock_;
  Loop* loops_ = nullptr;
  std::optional<std::deque<Task>> tasks_;  // made on first use, so that loops never allocate
  alignas(64) std::atomic<int> idle_;
  alignas(64) std::atomic<unsigned> news_ = 0;  // rises whenever work appears or ends
  std::atomic<Offset> listed_ = 0;  // loops and tasks: while there are none, no one takes the lock
};

namespace {

thread_local Team* current_team = nullptr;
thread_local int current_index = 0;

// Under GCC's OpenMP, the child of a fork would wait for ever on threads that stayed with its
// parent. So they are let go first, and both processes start new ones when they need them.
[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

// Outside `with_threads`, tasks queue up in a team of one.
Team& team() {
  thread_local Team alone(1);
  return current_team != nullptr ? *current_team : alone;
}

// Makes this thread the first of a team, or of none, for a scope.
struct Leadership {
  explicit Leadership(Team* led) : team(std::exchange(current_team, led)) {}
  Leadership(const Leadership&) = delete;
  Leadership& operator=(const Leadership&) = delete;
  ~Leadership() {
    current_team = team;
    current_index = index;
  }

  Team* team;
  int index = std::exchange(current_index, 0);
};

// Runs `body`, with the other threads of this one's team at hand.
void with_team_awake(Callback<> body) {
  Team& members = team();
  if (members.awake) return body();
  std::atomic<bool> finished = false;
  std::exception_ptr error;
  members.awake = true;
#pragma omp parallel num_threads(members.size())
  if (omp_get_thread_num() == 0) {
    try {
      body();
    } catch (...) {
      error = std::current_exception();
    }
    finished = true;
    members.announce();
  } else {
    current_team = &members;
    current_index = omp_get_thread_num();
    members.serve_until(false, [&] { return finished.load(); });
    current_team = nullptr;
    current_index = 0;
  }
  members.awake = false;
  if (error) std::rethrow_exception(error);
}

void run_loop(Offset count, Callback<Offset> body, bool helps) {
  if (count <= 1 || current_team == nullptr) {
    for (Offset i = 0; i < count; ++i) body(i);
    return;
  }
  Loop loop(count, body);
  with_team_awake([&] { current_team->run(loop, helps); });
  if (loop.error) std::rethrow_exception(loop.error);
}

}  // namespace

int default_thread_count() {
  if (current_team != nullptr) return current_team->size();
  if (omp_in_parallel() != 0) return 1;
  static const int quota = cpu_quota();
  const int threads = omp_get_max_threads();
  return threads <= quota || std::getenv("OMP_NUM_THREADS") != nullptr ? threads : quota;
}

void with_threads(int threads, Callback<> body) {
  with_threads_on_call(threads, [&] { threads <= 1 ? body() : with_team_awake(body); });
}

void with_threads_on_call(int threads, Callback<> body) {
  if (threads <= 1 || current_team != nullptr) return body();
  Team members(threads);
  members.awake = false;
  const Leadership scope(&members);
  body();
}

void run_alone(Callback<> body) {
  const Leadership suspended(nullptr);
  body();
}

int thread_count() {
  return current_team != nullptr ? current_team->size() : 1;
}

int idle_thread_count() {
  return current_team != nullptr ? current_team->idle() : 0;
}

int thread_index() {
  return current_index;
}

std::pmr::memory_resource*& team_pool() {
  return team().pool;
}

void parallel_each(Offset count, Callback<Offset> body) {
  run_loop(count, body, false);
}

void parallel_branches(Offset count, Callback<Offset> body) {
  run_loop(count, body, true);
}

void await_branch(const std::atomic<bool>& flag) {
  if (!flag.load(std::memory_order_acquire)) team().await(flag);
}

TaskGroup::~TaskGroup() {
  failed_ = true;
  team().wait_for(*this);
}

void TaskGroup::run(std::function<void()> task) {
  team().add(*this, std::move(task));
}

void TaskGroup::wait() {
  if (pending_ > 0) with_team_awake([&] { team().wait_for(*this); });
  failed_ = false;
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

}  // namespace frond::detail
