#include "views/perfetto/packets.h"

#include <protozero/pbf_writer.hpp>

#include "util/text.h"

namespace gpuscope::perfetto {
namespace {

using Message = protozero::pbf_writer;

// Field numbers and enumerators, by message.
constexpr uint32_t kTracePacket = 1;
namespace packet_field {
constexpr uint32_t kTimestamp = 8, kSequence = 10, kEvent = 11, kInterned = 12, kFlags = 13, kTrack = 60;
constexpr uint32_t kStateCleared = 1, kNeedsState = 2;
}  // namespace packet_field
namespace track_field {
constexpr uint32_t kUuid = 1, kName = 2, kParent = 5, kCounter = 8, kChildOrdering = 11, kRank = 12;
constexpr int kExplicitOrder = 3;
}  // namespace track_field
namespace counter_field {
constexpr uint32_t kUnitName = 6, kAxisKey = 7;
}
namespace event_field {
constexpr uint32_t kAnnotation = 4, kType = 9, kNameId = 10, kTrack = 11, kDoubleValue = 44;
constexpr int kBegin = 1, kEnd = 2, kCounter = 4;
}  // namespace event_field
namespace annotation_field {
constexpr uint32_t kInteger = 4, kName = 10;
}
namespace interned_field {
constexpr uint32_t kEventNames = 2, kId = 1, kName = 2;
}

}  // namespace

void Packets::packet(uint32_t flags, const auto& fill) {
  buffer_.clear();
  {
    Message trace(buffer_);
    Message message(trace, kTracePacket);
    message.add_uint32(packet_field::kSequence, 1);
    if (flags != 0) message.add_uint32(packet_field::kFlags, flags);
    fill(message);
  }
  sink_(buffer_);
}

void Packets::event(TrackId track, Nanos time, int type, const auto& fill) {
  packet(type == event_field::kBegin ? packet_field::kNeedsState : 0, [&](Message& message) {
    message.add_uint64(packet_field::kTimestamp, time);
    Message body(message, packet_field::kEvent);
    body.add_enum(event_field::kType, type);
    body.add_uint64(event_field::kTrack, track);
    fill(body);
  });
}

Packets::Packets(Sink sink) : sink_(std::move(sink)) {
  packet(packet_field::kStateCleared, [](Message&) {});
}

TrackId Packets::describe(TrackId parent, std::string_view name, int rank, std::string_view unit) {
  packet(0, [&](Message& message) {
    Message body(message, packet_field::kTrack);
    body.add_uint64(track_field::kUuid, ++tracks_);
    body.add_string(track_field::kName, printable(name));
    body.add_int32(track_field::kRank, rank);
    if (parent != kNoParent) body.add_uint64(track_field::kParent, parent);
    if (unit.empty()) return body.add_enum(track_field::kChildOrdering, track_field::kExplicitOrder);
    Message counter(body, track_field::kCounter);
    counter.add_string(counter_field::kUnitName, unit.data(), unit.size());
    counter.add_string(counter_field::kAxisKey, unit.data(), unit.size());
  });
  return tracks_;
}

TrackId Packets::track(TrackId parent, std::string_view name, int rank) {
  return describe(parent, name, rank, {});
}

TrackId Packets::counter_track(TrackId parent, std::string_view name, std::string_view unit, int rank) {
  return describe(parent, name, rank, unit);
}

void Packets::name(uint64_t id, std::string_view text) {
  packet(packet_field::kNeedsState, [&](Message& message) {
    Message interned(message, packet_field::kInterned);
    Message entry(interned, interned_field::kEventNames);
    entry.add_uint64(interned_field::kId, id);
    entry.add_string(interned_field::kName, printable(text));
  });
}

void Packets::slice(TrackId track, Nanos start, Nanos end, uint64_t name, Argument argument) {
  event(track, start, event_field::kBegin, [&](Message& body) {
    body.add_uint64(event_field::kNameId, name);
    if (argument.name.empty()) return;
    Message annotation(body, event_field::kAnnotation);
    annotation.add_string(annotation_field::kName, argument.name.data(), argument.name.size());
    annotation.add_int64(annotation_field::kInteger, argument.value);
  });
  event(track, end, event_field::kEnd, [](Message&) {});
}

void Packets::value(TrackId track, Nanos time, double value) {
  event(track, time, event_field::kCounter,
        [&](Message& body) { body.add_double(event_field::kDoubleValue, value); });
}

}  // namespace gpuscope::perfetto
