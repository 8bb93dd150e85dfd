// Writes TOSA 1.0 in the ways that the command line has no option for:
//   rewrite_tosa outside TOSA OUTPUT           with every constant after the FlatBuffer
//   rewrite_tosa json GRAPH OUTPUT SCHEMA      from flatc's JSON
#include <cstdio>

#include "base/file.h"
#include "formats/tosa/reader.h"
#include "formats/tosa/writer.h"
#include "npuforge/error.h"

int main(int count, char** words) try {
  using namespace npuforge;
  const std::string_view way = count >= 4 ? words[1] : "";
  if (way == "outside") {
    base::write_file(words[3],
                     {tosa::write_module(tosa::read_module(base::map_file(words[2])), 0)});
  } else if (way == "json" && count == 5) {
    const base::SharedBytes text = base::map_file(words[2]);
    base::write_file(words[3], {tosa::write_module(tosa::read_module(
                                   tosa::file_of_json(base::text_of(text.view()), words[4])))});
  } else {
    throw Error(Error::Kind::kBadInput, "bad usage");
  }
  return 0;
} catch (const npuforge::Error& error) {
  std::fprintf(stderr, "npuforge: %s\n", error.what());
  return 2;
}
