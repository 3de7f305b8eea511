#include "recording/operation_codec.h"

#include <protozero/varint.hpp>

#include "util/error.h"

namespace gpuscope {

std::string pack_operations(std::span<const Operation> operations) {
  std::string packed;
  packed.reserve(operations.size() * 16);
  Operation last;
  const auto put = [&](int64_t value) {
    protozero::write_varint(std::back_inserter(packed), protozero::encode_zigzag64(value));
  };
  for (const Operation& op : operations) {
    put(op.start - last.end), put(op.end - op.start), put(op.size), put(int64_t{op.pid} - last.pid);
    put(op.stream), put(op.name), put(op.range), put(op.device), put(static_cast<int64_t>(op.kind));
    last = op;
  }
  return packed;
}

void unpack_operations(std::string_view packed, std::vector<Operation>& out) {
  const char* next = packed.data();
  const char* const end = next + packed.size();
  const auto get = [&](int64_t low, int64_t high) {
    const int64_t value = protozero::decode_zigzag64(protozero::decode_varint(&next, end));
    if (value < low || value > high) throw protozero::exception();
    return value;
  };
  try {
    for (Operation op; next != end; out.push_back(op)) {
      op.start = op.end + get(-kNever - op.end, kNever - op.end);
      op.end = op.start + get(0, kNever - op.start);
      op.size = get(0, INT64_MAX);
      op.pid += get(-int64_t{op.pid}, INT32_MAX - op.pid);
      op.stream = get(INT32_MIN, INT32_MAX);
      op.name = get(0, UINT32_MAX);
      op.range = get(0, UINT32_MAX);
      op.device = get(kNoDevice, INT16_MAX);
      op.kind = static_cast<OperationKind>(get(0, kCount<OperationKind> - 1));
    }
  } catch (const protozero::exception&) {
    throw Error("a block of kernel records is damaged");
  }
}

}  // namespace gpuscope
