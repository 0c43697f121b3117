// The task runner: parallel loops and tasks that nest freely, on one team of OpenMP threads.
//
// `with_threads` opens the team; outside it, everything here runs serially. An exception from a
// chunk or a task skips the work not yet begun and is thrown again to the thread that waits.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>

#include "core/types.hpp"

namespace frond::detail {

// A reference to a callable, which unlike std::function never allocates.
template <class... Arguments>
class Callback {
 public:
  template <class F>
  Callback(const F& f)
      : object_(&f), call_([](const void* object, Arguments... arguments) {
          (*static_cast<const F*>(object))(arguments...);
        }) {}
  void operator()(Arguments... arguments) const { call_(object_, arguments...); }

 private:
  const void* object_;
  void (*call_)(const void*, Arguments...);
};

// For critical sections that last nanoseconds, far less than sleeping on a mutex would.
class SpinLock {
 public:
  void lock();
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

// What the affinity mask and OMP_NUM_THREADS allow.
int default_thread_count();

// Runs `body` on this thread, with up to `threads - 1` others serving its loops and tasks. Inside a
// team it just runs `body`.
void with_threads(int threads, Callback<> body);

// The same for a body that seldom has work for others, such as one that drives a GPU. They are
// woken for each loop, each wait for tasks and each `with_threads` inside it, and otherwise not at
// all.
void with_threads_on_call(int threads, Callback<> body);

int thread_count();       // of the current team, or 1
int thread_index();       // in [0, thread_count())
int idle_thread_count();  // just now; no result may depend on it

// Calls `body(i)` for each i in [0, count), handed out in ascending order to this thread and to any
// that are idle. This thread takes up no other work meanwhile, and nothing is allocated.
void parallel_each(Offset count, Callback<Offset> body);

// The same for many short calls. They are offered to other threads only once one is idle.
template <class Body>
void parallel_tiles(Offset count, const Body& body) {
  Offset done = 0;
  for (; done < count && idle_thread_count() == 0; ++done) body(done);
  parallel_each(count - done, [&](Offset i) { body(done + i); });
}

// The same for a few long calls with loops of their own. When none is left to begin, this thread
// helps with any loop until the others end.
void parallel_branches(Offset count, Callback<Offset> body);

// Calls `body(begin, end)` on consecutive ranges of `grain` that cover [0, count). The ranges do
// not depend on the number of threads.
template <class I, class Body>
void parallel_for(I count, std::type_identity_t<I> grain, const Body& body) {
  parallel_each(divide_up<Offset>(count, grain), [&](Offset chunk) {
    const Offset begin = chunk * grain;
    body(static_cast<I>(begin), static_cast<I>(std::min<Offset>(count, begin + grain)));
  });
}

// Tasks, which may add more tasks to the same group. Idle threads take the oldest; a waiting thread
// takes the newest, of any group, so scratch indexed by thread must not be held across `wait`.
class TaskGroup {
 public:
  TaskGroup() = default;
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  ~TaskGroup();  // drops the tasks not yet begun, and waits for the others

  void run(std::function<void()> task);
  void wait();

 private:
  friend class Team;
  std::atomic<Offset> pending_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

}  // namespace frond::detail
