#include "core/message.hpp"

namespace frond::detail {

MessagePart::MessagePart(double number)
    : length_(std::to_chars(digits_, std::end(digits_), number, std::chars_format::general, 3).ptr -
              digits_) {}

std::string message(std::initializer_list<MessagePart> parts) {
  std::string text;
  for (const MessagePart& part : parts) text += part.text();
  return text;
}

void refuse(std::initializer_list<MessagePart> parts) {
  throw Error(ErrorCode::invalid_argument, message(parts));
}

}  // namespace frond::detail
