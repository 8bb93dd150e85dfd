#include "apps/tosa_reference_model/log.h"

#include <cstdio>

#include "base/error.h"
#include "base/file.h"
#include "numeric/values.h"

namespace npuforge::tosa_command {
namespace {

std::string dump(const TosaGraph::Value& value, const std::string& format) {
  constexpr unsigned kLongest = 99;
  unsigned width = 0;
  unsigned digits = 6;
  if (std::sscanf(("0" + format).c_str(), "%3u.%3u", &width, &digits) < 1 || width > kLongest ||
      digits > kLongest)
    base::reject("--fp_format takes a width and digits such as 0.5, not '{}'", format);
  const ElementType type = value.tensor.type;
  if (!numeric::is_float(type)) width = digits = 0;
  std::string text = fmt::format("{} {}:", value.tensor.name, value.tensor.type_and_shape());
  for (size_t i = 0; i < value.bytes.size() / size_of(type); ++i)
    text += fmt::format(" {:{}.{}f}", numeric::load_value<double>(type, value.bytes.data(), i),
                        width, digits);
  return text + "\n";
}

}  // namespace

void write_log(const TosaGraph& graph, const Options& options) {
  std::string text = options.given("debugmask") ? graph.listing() : "";
  for (const TosaGraph::Value& value : graph.intermediates())
    text += dump(value, options.text("fp_format"));
  if (options.given("logfile")) {
    base::write_file(options.text("logfile"), {base::bytes_of(text)});
  } else {
    std::fputs(text.c_str(), stdout);
  }
}

}  // namespace npuforge::tosa_command
