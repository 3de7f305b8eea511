#pragma once

#include <stdexcept>
#include <string>
#include <tl/expected.hpp>

namespace gpuscope {

/// A failure that ends the command. The message is shown to the user as it is.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Wrong usage: exit status 2.
struct UsageError : Error {
  using Error::Error;
};

/// A value, or the reason for its absence.
template <class T>
using Result = tl::expected<T, std::string>;

inline tl::unexpected<std::string> failure(std::string reason) { return tl::unexpected(std::move(reason)); }

}  // namespace gpuscope
