#include "base/download.h"

#include <strings.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"

namespace npuforge::base {
namespace {

/// How the bodies begin that Hugging Face and GitHub send with an error status, which curl saves.
constexpr std::string_view kRefusals[] = {"Entry not found", "Repository not found",
                                          "Invalid username or password", "Access to model ",
                                          "404: Not Found"};
constexpr size_t kLongestRefusal = 400;
/// The same for a redirection, which curl follows only with -L.
constexpr std::string_view kRedirections[] = {"Found. Redirecting to ",
                                              "Temporary Redirect. Redirecting to "};
constexpr std::string_view kMark = "\xEF\xBB\xBF";

bool is_web_page(std::string_view text) {
  constexpr size_t kLongestLead = 1024;
  text = text.substr(text.starts_with(kMark) ? kMark.size() : 0, kLongestLead);
  // GitHub's pages start with blank lines.
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  const auto starts_with = [&](std::string_view tag) {
    return text.size() >= tag.size() && strncasecmp(text.data(), tag.data(), tag.size()) == 0;
  };
  return starts_with("<!doctype") || starts_with("<html");
}

}  // namespace

void refuse_failed_download(ByteView file) {
  const std::string_view text = text_of(file);
  if (text.starts_with("version https://git-lfs"))
    reject("this is a Git LFS pointer, not the file itself; run `git lfs pull`");
  if (is_web_page(text)) reject("this is a web page, not the file itself; download the raw file");
  for (const std::string_view refusal : kRefusals) {
    if (text.size() <= kLongestRefusal && text.starts_with(refusal))
      reject("this is a server's refusal, not the file itself: {}",
             printable(text.substr(0, text.find('\n'))));
  }
  for (const std::string_view redirection : kRedirections) {
    if (text.starts_with(redirection))
      reject("this is a server's redirection, not the file itself; download it with `curl -L`");
  }
}

SharedBytes map_download(const std::string& path) {
  SharedBytes file = map_file(path);
  if (file.empty()) reject("{}: the file is empty; download it again", path);
  within(path, [&] { refuse_failed_download(file.view()); });
  return file;
}

std::string_view without_mark(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    reject("this is UTF-16; save it as UTF-8");
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

SharedBytes map_text_download(const std::string& path) {
  const SharedBytes file = map_download(path);
  const size_t size = within(path, [&] { return without_mark(text_of(file.view())).size(); });
  return file.share(file.view().last(size));
}

std::string without_python_numbers(std::string_view json) {
  std::string result;
  bool in_string = false;
  for (size_t i = 0; i < json.size(); ++i) {
    const auto replace = [&](std::string_view word) {
      if (!json.substr(i).starts_with(word)) return false;
      result += "null";
      i += word.size() - 1;
      return true;
    };
    if (!in_string && (replace("-Infinity") || replace("Infinity") || replace("NaN"))) continue;
    result += json[i];
    if (json[i] == '"') in_string = !in_string;
    if (json[i] == '\\' && i + 1 < json.size()) result += json[++i];
  }
  return result;
}

}  // namespace npuforge::base
