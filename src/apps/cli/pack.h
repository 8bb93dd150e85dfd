// The subcommands `pack plan` and `pack convert`.
#pragma once

#include <string>

namespace npuforge::cli {

struct PackArguments {
  std::string path;  ///< the model to describe, or to convert
  bool json = false;
  bool list_tensors = false;  ///< plan --tensors

  std::string output;  ///< convert -o
  std::string type;    ///< convert --type: q4_0, q4_1, q8, or empty
  int threads = 0;
};

void pack_plan(const PackArguments& arguments);
void pack_convert(const PackArguments& arguments);

}  // namespace npuforge::cli
