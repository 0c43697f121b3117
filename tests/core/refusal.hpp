#pragma once

#include <gtest/gtest.h>

#include <frond/error.hpp>

#include <string>

namespace frond {

// The message of the `invalid_argument` that `call` throws, or nothing.
template <class Call>
std::string refusal(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::invalid_argument);
    return error.what();
  }
  return "";
}

}  // namespace frond
