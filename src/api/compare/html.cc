#include "base/drafts.h"
#include "npuforge/compare.h"
#include "report_page.h"

namespace npuforge {

std::string to_html(const Comparison& comparison) {
  // Users' text enters the page only here, as JSON, and the scripts put it only into text nodes.
  // Without a '<', nothing in it can end its element or open a comment.
  std::string page(api::kPageBeforeData);
  bool indenting = false;
  for (const char character : to_json(comparison)) {
    indenting = character == '\n' || (indenting && character == ' ');
    if (character == '<') {
      page += "\\u003c";
    } else if (!indenting) {
      page += character;
    }
  }
  return page.append(api::kPageAfterData);
}

void write_html(const std::string& path, const Comparison& comparison) {
  base::write_file_and_folder(path, {base::bytes_of(to_html(comparison))});
}

}  // namespace npuforge
