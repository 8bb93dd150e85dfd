#pragma once

#include <filesystem>
#include <string>

namespace npuforge::llm {

/// A hidden folder beside its destination. It takes the destination's place in one step, or is
/// deleted with this object.
class DraftFolder {
 public:
  /// Refuses a destination that is anything but absent or an empty folder.
  explicit DraftFolder(const std::string& destination);
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder();

  const std::filesystem::path& path() const { return draft_; }
  void publish();

 private:
  std::filesystem::path destination_;
  std::filesystem::path draft_;
};

}  // namespace npuforge::llm
