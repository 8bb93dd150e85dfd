// Apart from the rest, so that only programs which read JSON link FlatBuffers' parser. Debian
// builds that for programs alone, so no shared library can.
#include <flatbuffers/idl.h>

#include "base/error.h"
#include "base/file.h"
#include "formats/tosa/reader.h"

namespace npuforge::tosa {

base::SharedBytes file_of_json(std::string_view text, const std::string& schema_path) {
  flatbuffers::Parser parser;
  parser.opts.no_warnings = true;
  const std::string schema(base::text_of(base::map_file(schema_path).view()));
  if (!parser.Parse(schema.c_str(), nullptr, schema_path.c_str()))
    base::reject("the schema is not valid: {}", base::printable(parser.error_));
  if (!parser.root_struct_def_ || parser.file_identifier_ != "TOSA")
    base::reject("{} is not TOSA's schema, which comes as tosa.fbs", schema_path);
  if (!parser.ParseJson(std::string(text).c_str()))
    base::reject("this is not a TOSA graph in JSON: {}", base::printable(parser.error_));
  return base::SharedBytes::copy_of(
      {parser.builder_.GetBufferPointer(), parser.builder_.GetSize()});
}

}  // namespace npuforge::tosa
