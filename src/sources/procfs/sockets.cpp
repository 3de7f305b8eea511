#include "sources/procfs/sockets.h"

#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>

#include <algorithm>
#include <charconv>

#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr size_t kMostDescriptors = 4096;
constexpr std::string_view kListening = "0A";

uint64_t integer(std::string_view text, int base = 10) {
  uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, base);
  return value;
}

/// An address and port as /proc/net/tcp writes them. An IPv4 address inside an IPv6 one is cut down to
/// itself.
struct Endpoint {
  explicit Endpoint(std::string_view text)
      : host(text.substr(0, text.find(':'))), port(integer(text.substr(host.size() + 1), 16)) {
    if (host.starts_with("0000000000000000FFFF0000")) host.erase(0, 24);
  }
  bool operator==(const Endpoint&) const = default;

  std::string host;
  uint64_t port;
};

struct TcpSocket {
  Endpoint local, remote;
  bool listening;
  uint64_t inode;
};

std::vector<TcpSocket> read_tcp(int pid) {
  std::vector<TcpSocket> sockets;
  for (const char* name : {"tcp", "tcp6"}) {
    const std::string table = read_file(format("/proc/{}/net/{}", pid, name)).value_or("");
    for (const std::string_view line : split(table, '\n')) {
      std::vector<std::string_view> fields = split(line, ' ');
      std::erase(fields, "");
      if (fields.size() < 10 || fields[1].find(':') == std::string_view::npos ||
          fields[2].find(':') == std::string_view::npos)
        continue;
      sockets.push_back(
          {Endpoint(fields[1]), Endpoint(fields[2]), fields[3] == kListening, integer(fields[9])});
    }
  }
  return sockets;
}

/// procfs does not show a Unix socket's peer; the kernel's socket diagnostics do.
uint64_t unix_peer(uint64_t inode) {
  struct {
    nlmsghdr header;
    unix_diag_req query;
  } request{{.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
            {.sdiag_family = AF_UNIX,
             .udiag_ino = static_cast<uint32_t>(inode),
             .udiag_show = UDIAG_SHOW_PEER,
             .udiag_cookie = {~0U, ~0U}}};
  struct {
    nlmsghdr header;
    unix_diag_msg socket;
    nlattr attribute;
    uint32_t peer;
  } reply{};
  const Descriptor link(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  const bool answered = send(link.get(), &request, sizeof request, 0) > 0 &&
                        recv(link.get(), &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply;
  return answered && reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                 reply.attribute.nla_type == UNIX_DIAG_PEER
             ? reply.peer
             : 0;
}

}  // namespace

OpenFiles read_open_files(int pid) {
  constexpr std::string_view kSocket = "socket:[";
  const std::string folder = format("/proc/{}/fd/", pid);
  std::vector<std::string> names = list_folder(folder);
  if (names.size() > kMostDescriptors) {
    // Devices are opened early, and so have low numbers.
    std::erase_if(names, [](const std::string& name) { return integer(name) >= kMostDescriptors; });
  }
  OpenFiles files;
  for (const std::string& name : names) {
    const std::string target = read_link(folder + name);
    // A process in a chroot shows its nodes under that folder.
    if (const size_t at = target.rfind("/dev/"); at != std::string::npos)
      files.devices.push_back(target.substr(at));
    if (target.starts_with(kSocket)) files.sockets.insert(integer(target.substr(kSocket.size())));
  }
  return files;
}

std::vector<Peer> local_peers(int pid, const std::set<uint64_t>& sockets) {
  std::vector<Peer> peers;
  const std::vector<TcpSocket> table = read_tcp(pid);
  for (const uint64_t inode : sockets) {
    const auto near = std::ranges::find(table, inode, &TcpSocket::inode);
    if (near == table.end()) {
      if (const uint64_t peer = unix_peer(inode)) peers.push_back({peer, ""});
      continue;
    }
    const auto listens_here = [&](const TcpSocket& s) {
      return s.listening && s.local.port == near->local.port;
    };
    if (std::ranges::any_of(table, listens_here)) continue;
    const auto far = std::ranges::find_if(
        table, [&](const TcpSocket& s) { return s.local == near->remote && s.remote == near->local; });
    if (far != table.end() || near->remote.host == near->local.host) {
      peers.push_back({far != table.end() ? far->inode : 0, format("local TCP port {}", near->remote.port)});
    }
  }
  return peers;
}

}  // namespace gpuscope
