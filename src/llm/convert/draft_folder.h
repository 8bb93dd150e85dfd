#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/drafts.h"

namespace npuforge::llm {

/// A folder that takes its destination's place in one step. Its files have no names while they are
/// written, so a kill leaves nothing. It then lies hidden beside the destination for a last check.
class DraftFolder {
 public:
  /// Refuses a destination that is anything but absent or an empty folder.
  explicit DraftFolder(const std::string& destination);
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder();

  void add(const std::string& name, base::ByteView contents);
  /// To the file that was added last.
  void append(base::ByteView bytes) { files_.append(bytes); }
  bool has(const std::string& name) const;

  /// Ends the writing, and returns the hidden folder.
  const std::filesystem::path& assemble();
  void publish();

 private:
  std::filesystem::path name_;  ///< as the user gave it
  std::filesystem::path destination_;
  std::filesystem::path draft_;
  base::Drafts files_;
  std::vector<std::string> names_;
};

}  // namespace npuforge::llm
