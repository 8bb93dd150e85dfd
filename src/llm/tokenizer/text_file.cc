#include "llm/tokenizer/text_file.h"

#include <sys/stat.h>

#include "base/error.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm {

bool file_exists(const std::string& path) {
  struct stat status;
  return lstat(path.c_str(), &status) == 0;
}

void reject_json(std::string_view message) {
  // The message ends with the token that was being read, which may be huge or not UTF-8.
  std::string start(message.substr(message.find("] ") + 2, 240));
  base::reject("malformed JSON: {}", base::printable(take_whole_characters(start)));
}

}  // namespace npuforge::llm
