#include "llm/tokenizer/text_file.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm {

bool file_exists(const std::string& path) {
  struct stat status;
  return lstat(path.c_str(), &status) == 0;
}

base::SharedBytes map_text_file(const std::string& path) {
  const base::SharedBytes file = base::map_file(path);
  const std::string_view text = base::text_of(file.view());
  if (text.starts_with("version https://git-lfs.")) {
    base::reject("{}: this is a Git LFS pointer; run `git lfs pull` to get the file", path);
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    base::reject("{}: this is UTF-16; save it as UTF-8", path);
  }
  return file.share(file.view().subspan(text.starts_with("\xEF\xBB\xBF") ? 3 : 0));
}

void reject_json(std::string_view message) {
  // The message ends with the token that was being read, which may be huge or not UTF-8.
  std::string start(message.substr(message.find("] ") + 2, 240));
  base::reject("malformed JSON: {}", base::printable(take_whole_characters(start)));
}

}  // namespace npuforge::llm
