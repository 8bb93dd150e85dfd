#include "targets/xdna/cores/binding.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <span>

#include "base/download.h"
#include "base/error.h"
#include "numeric/element_type.h"
#include "numeric/scalar.h"

namespace npuforge::xdna {
namespace {

constexpr size_t kMaxTextBytes = 1 << 20;
constexpr size_t kMaxNesting = 8;
constexpr int64_t kMaxArgumentBytes = int64_t{1} << 32;

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (size_t start = text.find_first_not_of(separators); start != text.npos;) {
    const size_t end = text.find_first_of(separators, start);
    parts.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return parts;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  return lower;
}

std::string in_quotes(std::string_view word) {
  return "'" + base::printable(word.substr(0, 60)) + "'";
}

int64_t number(std::string_view word, std::string_view what, int64_t low, int64_t high) {
  std::string_view digits = word;
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  if (hexadecimal) digits.remove_prefix(2);
  uint32_t magnitude = 0;
  const char* last = digits.data() + digits.size();
  const auto [end, problem] =
      std::from_chars(digits.data(), last, magnitude, hexadecimal ? 16 : 10);
  const int64_t value = negative ? -int64_t{magnitude} : magnitude;
  if (problem != std::errc() || end != last || value < low || value > high)
    base::reject("{} is {}, but must be a whole number from {} to {}", what, in_quotes(word), low,
                 high);
  return value;
}

uint32_t address(std::string_view word) {
  return static_cast<uint32_t>(number(word, "the address", 0, UINT32_MAX));
}

bool starts_like_number(std::string_view word) { return word.find_first_of("+-0123456789") == 0; }

ElementType element_type(std::string_view word) {
  if (const auto type = numeric::element_type_named(lower_case(word))) return *type;
  if (const auto type = numeric::scalar_type_named(word)) return *type;
  base::reject("{} is no type; write one such as uint8, int16, float32 or bfloat16",
               in_quotes(word));
}

class Reader {
 public:
  void read_line(std::string_view line) {
    words_ = split(line.substr(0, line.find('#')), " \t\r");
    if (words_.empty()) return;
    const std::string keyword = lower_case(words_[0]);
    if (keyword == "input" || keyword == "output") return read_argument(keyword == "output");
    if (keyword == "core") return read_core();
    if (keyword == "parameter") return read_parameter();
    if (keyword == "acquire") return read_lock<AcquireStep>("acquire LOCK VALUE");
    if (keyword == "release") return read_lock<ReleaseStep>("release LOCK VALUE");
    if (keyword == "load") return read_load();
    if (keyword == "call") return read_call();
    if (keyword == "repeat") return read_repeat();
    if (keyword == "end") return read_end();
    base::reject(
        "{} starts no line of a core binding; those start with input, output, core, parameter, "
        "acquire, release, load, call, repeat or end",
        in_quotes(words_[0]));
  }

  CoreBinding finish() {
    finish_core();
    return std::move(binding_);
  }

 private:
  void expect(size_t least, size_t most, std::string_view form) const {
    if (words_.size() < least || words_.size() > most) base::reject("write it as `{}`", form);
  }

  BoundCore& core() {
    if (binding_.cores.empty())
      base::reject("{} belongs to a core; put `core COLUMN ROW` before it", in_quotes(words_[0]));
    return binding_.cores.back();
  }

  std::vector<CoreStep>& steps() { return repeats_.empty() ? core().loop : repeats_.back().steps; }

  void finish_core() const {
    if (!repeats_.empty()) base::reject("a `repeat` lacks its `end`");
    if (!binding_.cores.empty() && binding_.cores.back().loop.empty())
      base::reject("core {} {} has no steps", binding_.cores.back().column,
                   binding_.cores.back().row);
  }

  void read_argument(bool is_output) {
    expect(3, 35, "input|output NAME TYPE DIMENSION...");
    BoundArgument argument{std::string(words_[1]), is_output, element_type(words_[2])};
    auto bytes = static_cast<int64_t>(size_of(argument.type));
    for (size_t index = 3; index < words_.size(); ++index) {
      argument.shape.push_back(
          static_cast<int32_t>(number(words_[index], "a dimension", 1, INT32_MAX)));
      bytes *= argument.shape.back();
      if (bytes > kMaxArgumentBytes)
        base::reject("{} is larger than 4 GiB", in_quotes(argument.name));
    }
    binding_.arguments.push_back(std::move(argument));
  }

  void read_core() {
    expect(3, 3, "core COLUMN ROW");
    finish_core();
    const auto column = static_cast<int>(number(words_[1], "the column", 0, 127));
    const auto row = static_cast<int>(number(words_[2], "the row", 0, 31));
    for (const BoundCore& other : binding_.cores)
      if (other.column == column && other.row == row)
        base::reject("core {} {} is bound a second time", column, row);
    binding_.cores.push_back({column, row});
    variables_.clear();
  }

  void read_parameter() {
    constexpr std::string_view kForm = "parameter KERNEL.NAME TYPE ADDRESS";
    expect(4, 4, kForm);
    const std::vector<std::string_view> names = split(words_[1], ".");
    if (names.size() != 2) base::reject("write it as `{}`", kForm);
    std::vector<BoundParameter>& parameters = core().parameters;
    const BoundParameter parameter{std::string(names[0]), std::string(names[1]),
                                   element_type(words_[2]), address(words_[3])};
    if (!numeric::is_scalar_type(parameter.type))
      base::reject("a parameter cannot be {}", name_of(parameter.type));
    for (const BoundParameter& other : parameters) {
      if (other.kernel != parameter.kernel)
        base::reject("the parameters of this core belong to {}", in_quotes(other.kernel));
      if (other.name == parameter.name || other.address == parameter.address)
        base::reject("{} already has this name or this address", in_quotes(other.name));
    }
    parameters.push_back(parameter);
  }

  template <typename Step>
  void read_lock(std::string_view form) {
    expect(3, 3, form);
    steps().emplace_back(Step{static_cast<int>(number(words_[1], "the lock", 0, 63)),
                              static_cast<int>(number(words_[2], "the value", -63, 63))});
  }

  void read_load() {
    expect(3, 3, "load VARIABLE ADDRESS");
    if (starts_like_number(words_[1]))
      base::reject("the variable {} must start with a letter", in_quotes(words_[1]));
    steps().emplace_back(LoadStep{std::string(words_[1]), address(words_[2])});
    variables_.insert(words_[1]);
  }

  void read_call() {
    expect(2, SIZE_MAX, "call KERNEL ADDRESS,ADDRESS...:BYTES... ARGUMENT...");
    CallStep call{std::string(words_[1])};
    for (const std::string_view word : std::span(words_).subspan(2)) {
      if (const size_t colon = word.find(':'); colon != word.npos) {
        BufferRing& ring = call.buffers.emplace_back();
        for (const std::string_view part : split(word.substr(0, colon), ","))
          ring.addresses.push_back(address(part));
        if (ring.addresses.empty()) base::reject("the buffer {} has no address", in_quotes(word));
        ring.bytes =
            static_cast<uint32_t>(number(word.substr(colon + 1), "the size", 1, INT32_MAX));
      } else if (starts_like_number(word)) {
        call.arguments.emplace_back(
            static_cast<uint32_t>(number(word, "a constant", INT32_MIN, UINT32_MAX)));
      } else if (variables_.contains(word)) {
        call.arguments.emplace_back(std::string(word));
      } else {
        base::reject("no earlier line of this core loads {}", in_quotes(word));
      }
    }
    steps().emplace_back(std::move(call));
  }

  void read_repeat() {
    expect(2, 2, "repeat COUNT");
    core();
    if (repeats_.size() == kMaxNesting) base::reject("loops nest at most {} deep", kMaxNesting);
    repeats_.push_back({static_cast<uint32_t>(number(words_[1], "the count", 1, UINT32_MAX))});
  }

  void read_end() {
    expect(1, 1, "end");
    if (repeats_.empty()) base::reject("this `end` has no `repeat`");
    RepeatStep repeat = std::move(repeats_.back());
    repeats_.pop_back();
    if (repeat.steps.empty()) base::reject("the loop that ends here has no steps");
    steps().emplace_back(std::move(repeat));
  }

  CoreBinding binding_;
  std::vector<std::string_view> words_;
  std::vector<RepeatStep> repeats_;  ///< those still open, outermost first
  std::set<std::string_view> variables_;
};

void write_steps(const std::vector<CoreStep>& steps, const std::string& indent, std::string& text) {
  for (const CoreStep& step : steps) {
    text += indent;
    if (const auto* acquire = std::get_if<AcquireStep>(&step)) {
      text += fmt::format("acquire {} {}", acquire->lock, acquire->value);
    } else if (const auto* release = std::get_if<ReleaseStep>(&step)) {
      text += fmt::format("release {} {}", release->lock, release->value);
    } else if (const auto* load = std::get_if<LoadStep>(&step)) {
      text += fmt::format("load {} {:#x}", load->variable, load->address);
    } else if (const auto* call = std::get_if<CallStep>(&step)) {
      text += "call " + call->kernel;
      for (const BufferRing& ring : call->buffers)
        text += fmt::format(" {:#x}:{}", fmt::join(ring.addresses, ","), ring.bytes);
      for (const CallArgument& argument : call->arguments)
        std::visit([&](const auto& value) { text += fmt::format(" {}", value); }, argument);
    } else {
      const auto& repeat = std::get<RepeatStep>(step);
      text += fmt::format("repeat {}\n", repeat.count);
      write_steps(repeat.steps, indent + "  ", text);
      text += indent + "end";
    }
    text += '\n';
  }
}

}  // namespace

// Clang 14 crashes if this is defaulted.
bool RepeatStep::operator==(const RepeatStep& other) const {
  return count == other.count && steps == other.steps;
}

bool loads_before_waiting(const BoundCore& core) {
  const std::vector<CoreStep>* steps = &core.loop;
  while (!steps->empty() && std::holds_alternative<RepeatStep>(steps->front()))
    steps = &std::get<RepeatStep>(steps->front()).steps;
  return !steps->empty() && std::holds_alternative<LoadStep>(steps->front());
}

CoreBinding read_binding(std::string_view text) {
  if (text.size() > kMaxTextBytes)
    base::reject("a core binding has at most {} bytes, but this has {}", kMaxTextBytes,
                 text.size());
  text = base::without_mark(text);
  Reader reader;
  for (int line = 1; !text.empty(); ++line) {
    const size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    const std::string_view content = text.substr(0, text.find('\n'));
    base::within(fmt::format("line {}", line), [&] { reader.read_line(content); });
    text.remove_prefix(length);
  }
  return reader.finish();
}

std::string write_binding(const CoreBinding& binding) {
  std::string text;
  for (const BoundArgument& argument : binding.arguments)
    text += fmt::format("{} {} {} {}\n", argument.is_output ? "output" : "input", argument.name,
                        name_of(argument.type), fmt::join(argument.shape, " "));
  for (const BoundCore& core : binding.cores) {
    text += fmt::format("\ncore {} {}\n", core.column, core.row);
    for (const BoundParameter& parameter : core.parameters)
      text += fmt::format("  parameter {}.{} {} {:#x}\n", parameter.kernel, parameter.name,
                          name_of(parameter.type), parameter.address);
    write_steps(core.loop, "  ", text);
  }
  return text;
}

}  // namespace npuforge::xdna
