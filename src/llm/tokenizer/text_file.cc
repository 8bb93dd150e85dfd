#include "llm/tokenizer/text_file.h"

#include <sys/stat.h>

namespace npuforge::llm {

bool file_exists(const std::string& path) {
  struct stat status;
  return lstat(path.c_str(), &status) == 0;
}

}  // namespace npuforge::llm
