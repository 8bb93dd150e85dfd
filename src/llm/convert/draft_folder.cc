#include "llm/convert/draft_folder.h"

#include <random>

#include "base/error.h"
#include "base/file.h"

namespace npuforge::llm {

namespace fs = std::filesystem;

DraftFolder::DraftFolder(const std::string& destination) {
  if (destination.empty()) base::reject("the folder for the pack has no name");
  std::error_code error;
  destination_ = fs::weakly_canonical(fs::current_path() / destination, error);
  if (error) base::reject("{}: cannot make this folder: {}", destination, error.message());
  if (!destination_.has_filename()) destination_ = destination_.parent_path();
  if (fs::exists(destination_, error) &&
      !(fs::is_directory(destination_, error) && fs::is_empty(destination_, error))) {
    base::reject("{}: it already exists and is not an empty folder; remove it or name another",
                 destination);
  }
  base::make_folder(destination_.parent_path());
  draft_ = destination_.parent_path() / fmt::format(".pack.{:08x}.part", std::random_device()());
  if (!fs::create_directory(draft_, error))
    base::reject("{}: cannot make this folder: {}", destination, error.message());
}

DraftFolder::~DraftFolder() {
  std::error_code ignored;
  fs::remove_all(draft_, ignored);
}

void DraftFolder::publish() {
  std::error_code error;
  fs::rename(draft_, destination_, error);
  if (error)
    base::fail("{}: cannot put the pack in place: {}", destination_.string(), error.message());
}

}  // namespace npuforge::llm
