#include "apps/tosa_reference_model/options.h"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <vector>

#include "base/error.h"

namespace npuforge::tosa_command {
namespace {

struct Option {
  const char* name;
  char letter;
  /// Empty for a flag. "N" is a number, and "A|B" a choice.
  std::string_view value;
  std::string_view otherwise;
  std::string_view help;
};

// clang-format off
constexpr auto kOptions = std::to_array<Option>({
    {"test_desc", 0, "FILE", "desc.json", "The test's description"},
    {"tosa_file", 0, "FILE", "", "The graph; this and the next six replace the description's keys"},
    {"ifm_name", 0, "LIST", "", "Names of the inputs, with commas between them"},
    {"ifm_file", 0, "LIST", "", "Their .npy files"},
    {"ofm_name", 0, "LIST", "", "Names of the outputs"},
    {"ofm_file", 0, "LIST", "", "The .npy files to write them to"},
    {"variable_name", 0, "LIST", "", "Names of variables"},
    {"variable_file", 0, "LIST", "", "The .npy files that get their last values, under --flatbuffer_dir"},
    {"initialize_variable_tensor_from_numpy", 0, "N", "0", "1 also takes their first values from those files"},
    {"flatbuffer_dir", 0, "FOLDER", "", "Where the graph and inputs are; default: beside the description"},
    {"output_dir", 0, "FOLDER", "", "Where the outputs go; default: beside the description"},
    {"operator_fbs", 0, "FILE", "tosa.fbs", "The schema of a graph in a .json file"},
    {"tosa_level", 0, "EIGHTK|NONE", "EIGHTK", "The level whose limits are checked"},
    {"precise_mode", 'p', "N", "0", "1 computes floats in float64"},
    {"validate_only", 0, "N", "0", "1 checks the graph and reads no input"},
    {"eval", 0, "N", "1", "0 stops after reading the inputs"},
    {"output_tensors", 0, "N", "1", "0 writes no file"},
    {"terminate_early", 0, "", "0", "Stop at the first unpredictable result"},
    {"max_loop_iterations", 0, "N", "", "Of all loops together; default: 1000000"},
    {"threads", 0, "N", "0", "Default: OMP_NUM_THREADS, else one for each processor, up to 8"},
    {"dump_intermediates", 0, "N", "0", "1 writes every operator's results to the log"},
    {"fp_format", 0, "WIDTH.DIGITS", "0.5", "Of the floats there"},
    {"debugmask", 'd', "MASK", "", "Any mask writes the steps of the run to the log"},
    {"loglevel", 'l', "LEVEL", "", "Accepted; the log has one level"},
    {"logfile", 'o', "FILE", "", "Where the log goes; default: stdout"},
    {"input_tensor_file", 'i', "FILE", "", "Accepted; use --ifm_file"},
    {"custom_op_lib_path", 0, "FILE", "", "Refused, since such a plug-in needs the classes of Arm's model"},
    {"version", 'v', "", "0", "Print the version"},
    {"help", 'h', "", "0", "Print this help"},
});
// clang-format on

std::optional<int> parse_number(std::string_view text) {
  if (text == "true" || text == "True") return 1;
  if (text == "false" || text == "False") return 0;
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() && value >= 0 ? std::optional(value)
                                                                 : std::nullopt;
}

void check(const Option& option, const std::string& value) {
  const bool is_number = option.value.empty() || option.value == "N";
  const bool is_choice = option.value.find('|') != std::string_view::npos;
  if (is_number && !parse_number(value))
    base::reject("--{} takes a whole number, not '{}'", option.name, value);
  if (is_choice && fmt::format("|{}|", option.value).find("|" + value + "|") == std::string::npos)
    base::reject("--{} takes {}, not '{}'", option.name, option.value, value);
}

}  // namespace

Options::Options(int count, char** words) {
  constexpr int kFirstLongCode = 256;
  std::string letters = ":";
  std::vector<option> long_forms;
  for (const Option& known : kOptions) {
    const int code =
        known.letter ? known.letter : kFirstLongCode + static_cast<int>(long_forms.size());
    long_forms.push_back(
        {known.name, known.value.empty() ? optional_argument : required_argument, nullptr, code});
    if (known.letter) letters += std::string(1, known.letter) + (known.value.empty() ? "" : ":");
  }
  long_forms.emplace_back();
  for (int code = 0;
       (code = getopt_long(count, words, letters.c_str(), long_forms.data(), nullptr)) != -1;) {
    if (code == ':') base::reject("{} needs a value", words[optind - 1]);
    if (code == '?') base::reject("there is no option {}", words[optind - 1]);
    const Option& known =
        kOptions.at(std::ranges::find(long_forms, code, &option::val) - long_forms.begin());
    std::string value = optarg ? optarg : "1";
    if (!optarg && optind < count && parse_number(words[optind])) value = words[optind++];
    if (value.empty() && known.value != "LIST") continue;  // as from an unset shell variable
    if (value.starts_with('=')) value.erase(0, 1);         // -p=1
    check(known, value);
    values_[known.name] = value;
  }
  if (optind < count) base::reject("'{}' follows no option", words[optind]);
}

std::string Options::text(const std::string& name) const {
  if (given(name)) return values_.at(name);
  return std::string(std::ranges::find(kOptions, name, &Option::name)->otherwise);
}

int Options::number(const std::string& name) const { return parse_number(text(name)).value(); }

std::string Options::help() {
  std::string text =
      "npuforge's stand-in for the TOSA reference model\n\n"
      "Example:\n  tosa_reference_model --test_desc test/desc.json --output_dir results\n\n";
  for (const auto& [name, letter, value, otherwise, help] : kOptions) {
    const bool shows_default = !value.empty() && !otherwise.empty() && otherwise != "0";
    text +=
        fmt::format("  {}--{} {}\n      {}{}\n", letter ? fmt::format("-{}, ", letter) : "", name,
                    value, help, shows_default ? fmt::format("; default: {}", otherwise) : "");
  }
  return text +
         "\nExit codes: 0 VALID, 1 UNPREDICTABLE or a bad option, 2 ERROR, 3 no result (a missing "
         "or\n"
         "damaged file, a graph past a limit, an endless loop)\n";
}

}  // namespace npuforge::tosa_command
