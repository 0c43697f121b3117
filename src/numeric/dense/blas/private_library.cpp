// A new linker namespace gets a second C library, whose functions will run on threads that the
// program's C library started. The second one is therefore loaded alone, and is prepared for those
// threads before the constructors of the wanted library run.
#include "numeric/dense/blas/private_library.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <cstdlib>
#include <cstring>

#include "core/message.hpp"

#if defined(__GLIBC__)
#include <gnu/lib-names.h>
#endif

namespace frond::detail::host {
namespace {

[[noreturn]] void fail(const std::string& file, const char* reason) {
  throw Error(ErrorCode::bad_file, message({file, " could not be loaded: ", reason}));
}

#if defined(__GLIBC__)

// The thread-specific keys that the private copy may create. A BLAS, its OpenMP runtime and its
// Fortran runtime take one each.
constexpr int lent_keys = 4;

template <class Type>
Type* symbol(void* library, const char* name) {
  return reinterpret_cast<Type*>(dlsym(library, name));
}

// The second C library never frees or replaces an environment that it did not make.
void set_environment(void* libc, const std::vector<std::string>& environment) {
  char**& entries = *symbol<char**>(libc, "environ");
  entries = static_cast<char**>(
      symbol<decltype(calloc)>(libc, "calloc")(environment.size() + 1, sizeof(char*)));
  for (std::size_t k = 0; entries != nullptr && k < environment.size(); ++k) {
    entries[k] = symbol<char*(const char*)>(libc, "strdup")(environment[k].c_str());
  }
}

// Both C libraries number their thread-specific keys from 0, and store the values in the same slots
// of a thread. To keep the keys apart, this takes all of the second library's, and gives back a few
// whose numbers it has reserved in the first.
void separate_keys(void* libc) {
  using Create = int(pthread_key_t*, void (*)(void*));
  auto* const create = symbol<Create>(libc, "pthread_key_create");
  pthread_key_t key = 0;
  while (create(&key, nullptr) == 0) {
  }
  for (int k = 0; k < lent_keys && pthread_key_create(&key, nullptr) == 0; ++k) {
    symbol<int(pthread_key_t)>(libc, "pthread_key_delete")(key);
  }
}

// Some versions of glibc skip the locks of malloc and of mutexes until they have started a thread
// themselves. The thread here only calls getpid. Returns an error number.
int turn_locks_on(void* libc) {
  using Body = void*(void*);
  pthread_t thread{};
  const int error = symbol<int(pthread_t*, const pthread_attr_t*, Body*, void*)>(
      libc, "pthread_create")(&thread, nullptr, symbol<Body>(libc, "getpid"), nullptr);
  return error != 0 ? error : symbol<int(pthread_t, void**)>(libc, "pthread_join")(thread, nullptr);
}

void* load(const std::string& file, const std::vector<std::string>& environment) {
  // libpthread brings the C library with it, and has the thread functions before glibc 2.34.
  void* libc = dlmopen(LM_ID_NEWLM, LIBPTHREAD_SO, RTLD_NOW);
  Lmid_t space = 0;
  if (libc == nullptr || dlinfo(libc, RTLD_DI_LMID, &space) != 0) fail(file, dlerror());
  set_environment(libc, environment);
  separate_keys(libc);
  if (const int error = turn_locks_on(libc); error != 0) fail(file, std::strerror(error));
  void* library = dlmopen(space, file.c_str(), RTLD_NOW);
  if (library == nullptr) fail(file, dlerror());
  return library;
}

#else

void* load(const std::string& file, const std::vector<std::string>& /*environment*/) {
  fail(file, "only glibc has linker namespaces");
}

#endif

}  // namespace

PrivateLibrary::PrivateLibrary(const std::string& file, const std::vector<std::string>& environment)
    : handle_(load(file, environment)) {}

void* PrivateLibrary::address_of(const char* name) const {
  return dlsym(handle_, name);
}

}  // namespace frond::detail::host
