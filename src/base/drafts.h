// Every file that npuforge writes goes through here.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace npuforge::base {

/// Files that replace their earlier versions together, once all of them are complete. Until then
/// they have no names, so an error, a full disk or a kill changes nothing and leaves nothing.
///
/// Only a kill among the last renames can leave some files new and others old, each of them whole.
/// It can also leave hidden .npuforge.*.part files, as can any kill on a file system that lacks
/// O_TMPFILE, or after hundreds of files.
///
/// A symbolic link stays, and what it leads to is replaced, with its permissions kept. A pipe or a
/// device is written to at once. Errors name the path.
class Drafts {
 public:
  struct Options {
    bool makes_folders = true;
    /// Guards against a loss of power too, but can take longer than computing the contents again.
    bool waits_for_disk = true;
  };

  Drafts();
  explicit Drafts(Options options);
  Drafts(const Drafts&) = delete;
  Drafts& operator=(const Drafts&) = delete;
  ~Drafts();

  /// Starts a file with `parts`, one after another. Errors call it `name`, if there is one.
  void add(const std::string& path, std::initializer_list<ByteView> parts,
           const std::string& name = {});
  /// To the file that was added last.
  void append(ByteView bytes);
  void publish();

 private:
  class Draft;

  Options options_;
  std::vector<std::unique_ptr<Draft>> drafts_;
};

/// As `write_file`, and makes the file's folder if need be.
void write_file_and_folder(const std::string& path, std::initializer_list<ByteView> parts);

}  // namespace npuforge::base
