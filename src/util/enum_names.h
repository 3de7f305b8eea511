#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace gpuscope {

// An enum gets stable text by a function `names(Enum)` beside it, which lists one name for each value.

template <class Enum>
constexpr size_t kCount = names(Enum{}).size();

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return names(Enum{})[static_cast<size_t>(value)];
}

template <class Enum>
constexpr std::array<Enum, kCount<Enum>> every() {
  std::array<Enum, kCount<Enum>> values{};
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
  return values;
}

template <class Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  for (const Enum value : every<Enum>()) {
    if (name_of(value) == name) return value;
  }
  return std::nullopt;
}

template <class... Text>
constexpr auto name_list(Text... text) {
  return std::array<std::string_view, sizeof...(Text)>{text...};
}

/// One value for each enumerator.
template <class Enum, class T>
struct EnumMap {
  std::array<T, kCount<Enum>> values{};

  T& operator[](Enum key) { return values[static_cast<size_t>(key)]; }
  const T& operator[](Enum key) const { return values[static_cast<size_t>(key)]; }
};

}  // namespace gpuscope
