#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "recording/operation_codec.h"
#include "util/error.h"
#include "util/text.h"
#include "views/rows.h"

namespace gpuscope {
namespace {

auto fields(const Operation& o) {
  return std::tie(o.start, o.end, o.size, o.pid, o.stream, o.name, o.range, o.device, o.kind);
}

RC_GTEST_PROP(Operations, UnpackAsTheyWerePacked, (const std::vector<uint32_t>& seeds)) {
  std::vector<Operation> operations;
  operations.reserve(seeds.size());
  for (const uint32_t seed : seeds) {
    const Nanos start = seed * Nanos{1'000'003};
    operations.push_back({start, start + seed % 99'991, seed * int64_t{77},
                          static_cast<int32_t>(seed % 4'000'000), static_cast<int32_t>(seed), seed, seed / 3,
                          static_cast<int16_t>(seed % 9 - 1), static_cast<OperationKind>(seed % 3)});
  }
  std::vector<Operation> unpacked;
  unpack_operations(pack_operations(operations), unpacked);
  RC_ASSERT(std::ranges::equal(operations, unpacked, {}, fields, fields));
}

RC_GTEST_PROP(Operations, AnyBytesUnpackOrAreRefused, (const std::string& bytes)) {
  std::vector<Operation> unpacked;
  try {
    unpack_operations(bytes, unpacked);
  } catch (const Error& error) {
    RC_ASSERT(*error.what() != '\0');
  }
  RC_ASSERT(unpacked.size() <= bytes.size());
}

RC_GTEST_PROP(UsersText, NeverControlsATerminal, (const std::string& bytes)) {
  const std::string text = printable(bytes);
  RC_ASSERT(std::ranges::none_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }));
  RC_ASSERT(printable(text) == text);
}

RC_GTEST_PROP(UsersText, NeverBecomesAFormulaOrAnotherCell, (const std::string& bytes)) {
  const std::string cell = csv_cell(*rc::gen::element<std::string>("", "=", " +", "@", "-") + bytes);
  const bool quoted = cell.starts_with('"');
  RC_ASSERT(trim(std::string_view(cell).substr(quoted ? 1 : 0)).find_first_of("=+-@") != size_t{0});
  RC_ASSERT(quoted || cell.find(',') == std::string::npos);
  RC_ASSERT(std::ranges::count(cell, '"') % 2 == 0);
}

}  // namespace
}  // namespace gpuscope
