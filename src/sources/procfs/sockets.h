#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace gpuscope {

/// What a process holds open.
struct OpenFiles {
  std::vector<std::string> devices;
  std::set<uint64_t> sockets;  ///< By inode.
};

OpenFiles read_open_files(int pid);

/// The far end of a socket on this machine.
struct Peer {
  uint64_t socket = 0;  ///< 0 if it is in another network namespace, or not yet accepted.
  std::string address;  ///< "local TCP port 11434"; empty for a Unix socket.
};

/// The peers of those of a process's `sockets` that are connected to this machine, leaving out TCP
/// connections that the process accepted.
std::vector<Peer> local_peers(int pid, const std::set<uint64_t>& sockets);

}  // namespace gpuscope
