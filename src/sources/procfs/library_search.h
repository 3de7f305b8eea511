#pragma once

#include <set>
#include <string>
#include <vector>

namespace gpuscope {

/// Finds libraries where the loader of a measured process would, without loading any. Paths are as that
/// process sees them.
class LibrarySearch {
 public:
  /// `root` is where its files are for us; `library_paths` are its values of LD_LIBRARY_PATH.
  LibrarySearch(std::string root, const std::set<std::string>& library_paths);

  /// The file behind a library's name, or empty. `own_folders` are those of the file that asks for it.
  std::string find(const std::string& name, const std::vector<std::string>& own_folders = {}) const;
  /// Copies and other versions of a library: on the loader's path, in toolkits, and in the pip packages
  /// around `needer`.
  std::vector<std::string> relatives(const std::string& name, const std::string& needer) const;
  /// The existing paths that match a glob.
  std::vector<std::string> matches(const std::string& pattern) const;
  /// Where we can open a path.
  std::string outside(const std::string& path) const { return root_ + path; }

 private:
  std::vector<std::string> cached(const std::string& start) const;
  std::string follow_links(std::string path) const;

  std::string root_;
  std::vector<std::string> folders_;
  std::string cache_;
};

/// The folders of a RUNPATH, for the file at `path`.
std::vector<std::string> expand_search_path(const std::string& search_path, const std::string& path);
/// A folder's name, to start a glob with.
std::string glob_escaped(std::string_view path);

}  // namespace gpuscope
