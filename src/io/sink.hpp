// A file that is written beside its target and takes its place only when complete.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

struct gzFile_s;

namespace frond::detail::io {

// A name that ends in .gz is compressed. A pipe or a device is written in place.
class Sink {
 public:
  explicit Sink(std::filesystem::path path);
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  ~Sink() { discard(); }

  void write(std::string_view bytes);
  void commit();

 private:
  void open();
  void discard() noexcept;
  void check(bool succeeded) const;  // reports errno

  std::filesystem::path path_;
  std::filesystem::path target_;     // the path with its links followed
  std::filesystem::path temporary_;  // empty when writing in place
  int descriptor_ = -1;
  gzFile_s* file_ = nullptr;  // owns the descriptor once open
};

}  // namespace frond::detail::io
