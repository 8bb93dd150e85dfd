#include "llm/convert/draft_folder.h"

#include <algorithm>
#include <random>

#include "base/error.h"

namespace npuforge::llm {

namespace fs = std::filesystem;

DraftFolder::DraftFolder(const std::string& destination) : name_(destination) {
  if (destination.empty()) base::reject("the folder for the pack has no name");
  std::error_code error;
  destination_ = fs::weakly_canonical(fs::current_path() / destination, error);
  if (error) base::reject("{}: cannot make this folder: {}", destination, error.message());
  if (!destination_.has_filename()) destination_ = destination_.parent_path();
  if (fs::exists(fs::symlink_status(destination_, error)) &&
      !(fs::is_directory(destination_, error) && fs::is_empty(destination_, error))) {
    base::reject("{}: it already exists and is not an empty folder; remove it or name another",
                 destination);
  }
  draft_ = destination_.parent_path() / fmt::format(".pack.{:08x}.part", std::random_device()());
}

DraftFolder::~DraftFolder() {
  std::error_code ignored;
  fs::remove_all(draft_, ignored);
}

void DraftFolder::add(const std::string& name, base::ByteView contents) {
  files_.add(draft_ / name, {contents}, name_ / name);
  names_.push_back(name);
}

bool DraftFolder::has(const std::string& name) const {
  return std::ranges::find(names_, name) != names_.end();
}

const fs::path& DraftFolder::assemble() {
  files_.publish();
  return draft_;
}

void DraftFolder::publish() {
  std::error_code error;
  fs::rename(draft_, destination_, error);
  if (error)
    base::fail("{}: cannot put the pack in place: {}", destination_.string(), error.message());
}

}  // namespace npuforge::llm
