#pragma once

#include <set>

#include "samples/batch.h"

namespace gpuscope {

/// The files of the measured processes. This stays in memory; only what bears on the GPU is recorded.
struct ProgramFiles {
  std::string root;                     ///< Where their files are for us, if not at "/".
  std::set<std::string> programs;       ///< Executables, and scripts named in the command.
  std::set<std::string> libraries;      ///< Everything that they mapped.
  std::set<std::string> library_paths;  ///< Values of LD_LIBRARY_PATH.
  std::string command;

  /// Adds what a command that gpuscope starts shows by itself. A program that the loader refuses, or that
  /// finds no GPU, can be gone before the first look at it.
  void add_command(const std::vector<std::string>& words);
  /// Takes what the loader would from a NAME=VALUE entry of an environment.
  void add_variable(std::string_view entry);
};

/// Gives the Evidence that the files hold: GPU back ends, and libraries that would fail to load.
void examine_files(const ProgramFiles& files, Batch& batch);

}  // namespace gpuscope
