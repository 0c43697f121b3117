// Atomic replacement of a file: write a neighbour, flush it to the disk, rename it.
#include "io/sink.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <utility>

#include "io/source.hpp"

namespace frond::detail::io {
namespace {

namespace fs = std::filesystem;

// Returns nothing for a link under /proc, such as /dev/stdout leads to: it names an open file,
// which renaming would take away from under its owner.
fs::path follow_links(fs::path path) {
  std::error_code ignored;
  while (fs::is_symlink(path, ignored)) {
    const fs::path folder = fs::canonical(fs::absolute(path, ignored).parent_path(), ignored);
    if (folder.string().starts_with("/proc/")) return {};
    path = folder / fs::read_symlink(path, ignored);
  }
  return path;
}

}  // namespace

Sink::Sink(fs::path path) : path_(std::move(path)) {
  try {
    open();
  } catch (...) {
    discard();
    throw;
  }
}

void Sink::open() {
  struct stat old {};
  const bool exists = ::stat(path_.c_str(), &old) == 0;
  check(exists ? ::access(path_.c_str(), W_OK) == 0 : errno == ENOENT);
  if (!exists || S_ISREG(old.st_mode)) target_ = follow_links(path_);
  if (target_.empty()) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    check(descriptor_ >= 0);
  } else {
    fs::path name = target_.parent_path() / (".frond-" + std::to_string(std::random_device()()));
    descriptor_ = ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    check(descriptor_ >= 0);
    temporary_ = std::move(name);
    if (exists) ::fchmod(descriptor_, old.st_mode & 0777);  // some file systems have no modes
  }
  file_ = gzdopen(descriptor_, path_.extension() == ".gz" ? "wb" : "wbT");
  if (file_ == nullptr) throw std::bad_alloc();
}

void Sink::write(std::string_view bytes) {
  check(gzfwrite(bytes.data(), 1, bytes.size(), file_) == bytes.size());
}

void Sink::commit() {
  check(gzflush(file_, Z_FINISH) == Z_OK);
  if (!temporary_.empty()) check(::fsync(descriptor_) == 0);
  descriptor_ = -1;
  check(gzclose(std::exchange(file_, nullptr)) == Z_OK);
  if (!temporary_.empty()) check(std::rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();
}

void Sink::discard() noexcept {
  if (file_ != nullptr) {
    gzclose(file_);
  } else if (descriptor_ >= 0) {
    ::close(descriptor_);
  }
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void Sink::check(bool succeeded) const {
  if (!succeeded) refuse(path_, 0, "cannot be written: " + std::generic_category().message(errno));
}

}  // namespace frond::detail::io
