// Builds the text of errors, statuses and notes.
#pragma once

#include <frond/error.hpp>

#include <charconv>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace frond::detail {

// Words, an integer, or a real number to three digits.
class MessagePart {
 public:
  MessagePart(std::string_view words) : words_(words) {}
  MessagePart(const char* words) : words_(words) {}
  MessagePart(const std::string& words) : words_(words) {}
  template <std::integral I>
  MessagePart(I number)
      : length_(std::to_chars(digits_, std::end(digits_), number).ptr - digits_) {}
  MessagePart(double number);

  [[nodiscard]] std::string_view text() const {
    return length_ > 0 ? std::string_view(digits_, length_) : words_;
  }

 private:
  std::string_view words_;
  char digits_[24];
  std::size_t length_ = 0;
};

std::string message(std::initializer_list<MessagePart> parts);

// Throws `invalid_argument`.
[[noreturn]] void refuse(std::initializer_list<MessagePart> parts);

}  // namespace frond::detail
