#include "sources/witness/wire.h"

#include <bit>
#include <cmath>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <utility>

#include "recording/operation_codec.h"
#include "util/error.h"

namespace gpuscope {
namespace {

// A datagram is its sender, then records: a kind's place in this list, and the sample's columns.
template <class Visit>
void for_each_kind(auto& batch, Visit visit) {
  int64_t kind = 0;
  [&]<class... Samples>() {
    (visit(kind++, batch.template all<Samples>()), ...);
  }.template operator()<Device, Evidence, Note, Loss, Name, Range, Operation>();
}

constexpr size_t kFullDatagram = 32 << 10;
constexpr size_t kOperationsInARecord = 500;

struct Writer {
  std::string bytes;

  template <class T>
  void put(const T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      put_bytes(std::string_view(value).substr(0, kLongestText));
    } else if constexpr (std::is_same_v<T, Maybe>) {
      put(std::bit_cast<int64_t>(value.value_or(NAN)));
    } else {
      protozero::add_varint_to_buffer(&bytes, protozero::encode_zigzag64(static_cast<int64_t>(value)));
    }
  }
  void put_bytes(std::string_view text) {
    put(text.size());
    bytes += text;
  }
};

struct Reader {
  std::string_view rest;

  int64_t number(int64_t least = INT64_MIN, int64_t most = INT64_MAX) {
    const char* next = rest.data();
    const int64_t value = protozero::decode_zigzag64(protozero::decode_varint(&next, next + rest.size()));
    rest.remove_prefix(next - rest.data());
    if (value < least || value > most) throw protozero::exception();
    return value;
  }
  std::string_view bytes() {
    const auto size = static_cast<size_t>(number(0, kLongestDatagram));
    if (size > rest.size()) throw protozero::exception();
    return std::exchange(rest, rest.substr(size)).substr(0, size);
  }
  template <class T>
  void get(T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      value = bytes();
    } else if constexpr (std::is_same_v<T, Maybe>) {
      const auto real = std::bit_cast<double>(number());
      value = std::isfinite(real) ? Maybe(real) : std::nullopt;
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(number(0, kCount<T> - 1));
    } else {
      value = static_cast<T>(number(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    }
  }
};

}  // namespace

void encode_datagrams(int64_t sender, const Batch& batch, const std::function<void(std::string_view)>& send) {
  Writer writer;
  const auto begin_record = [&](int64_t kind) {
    if (writer.bytes.size() >= kFullDatagram) send(writer.bytes), writer.bytes.clear();
    if (writer.bytes.empty()) writer.put(sender);
    writer.put(kind);
  };
  for_each_kind(batch, [&]<class T>(int64_t kind, const std::vector<T>& samples) {
    if constexpr (std::is_same_v<T, Operation>) {
      for (size_t at = 0; at < samples.size(); at += kOperationsInARecord) {
        begin_record(kind);
        writer.put_bytes(
            pack_operations({&samples[at], std::min(kOperationsInARecord, samples.size() - at)}));
      }
    } else {
      for (const T& sample : samples) {
        begin_record(kind);
        T::columns(sample, [&](const char*, const auto& field) { writer.put(field); });
      }
    }
  });
  if (!writer.bytes.empty()) send(writer.bytes);
}

int64_t decode_datagram(std::string_view datagram, Batch& batch) try {
  Reader reader{datagram};
  const int64_t sender = reader.number();
  while (!reader.rest.empty()) {
    const int64_t wanted = reader.number();
    bool known = false;
    for_each_kind(batch, [&]<class T>(int64_t kind, std::vector<T>& samples) {
      if (kind != wanted) return;
      known = true;
      if constexpr (std::is_same_v<T, Operation>) {
        unpack_operations(reader.bytes(), samples);
      } else {
        T::columns(samples.emplace_back(), [&](const char*, auto& field) { reader.get(field); });
      }
    });
    if (!known) throw protozero::exception();
  }
  return sender;
} catch (const protozero::exception&) {
  throw Error("a message from the witness is malformed");
}

}  // namespace gpuscope
