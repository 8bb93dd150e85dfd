#include "llm/chat_template/printer.h"

#include <cmath>

#include "base/error.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm::jinja {
namespace {

std::string spell_float(double value) {
  std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == kNowhere ? text + ".0" : text;
}

/// Appends `text` between quotes. `escape` gives a character's spelling, or nothing to keep it.
template <typename Escape>
void print_quoted(Text& output, const Text& text, std::string_view quote, Escape escape) {
  spend_steps(text.size() / 4);
  output.append(quote);
  size_t done = 0;
  for (size_t at = 0; at < text.size(); at = next_character(text.view(), at)) {
    const char32_t character = character_at(text.view(), at);
    const size_t common = std::u32string_view(U"\n\r\t\\").find(character);
    std::string spelling;
    if (common != kNowhere || character == static_cast<char32_t>(quote[0])) {
      spelling = {'\\', common != kNowhere ? "nrt\\"[common] : quote[0]};
    } else {
      spelling = escape(static_cast<uint32_t>(character));
    }
    if (spelling.empty()) continue;
    output.append(text, done, at).append(spelling, text.is_quoted(at));
    done = next_character(text.view(), at);
  }
  output.append(text, done).append(quote);
}

/// Python's repr.
void print_inner(Text& output, const Value& value) {
  if (!value.is_defined()) {
    output.append("Undefined");
  } else if (!value.is_string()) {
    print(output, value);
  } else {
    const std::string_view view = value.text().view();
    const bool double_quotes = view.find('\'') != kNowhere && view.find('"') == kNowhere;
    print_quoted(output, value.text(), double_quotes ? "\"" : "'", [](uint32_t code) {
      if (is_printable(code)) return std::string();
      if (code < 0x100) return fmt::format("\\x{:02x}", code);
      return code < 0x10000 ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
    });
  }
}

void print_items(Text& output, const Value& value, std::string_view open, std::string_view close) {
  output.append(open);
  for (size_t at = 0; at < value.items().size(); ++at) {
    if (at > 0) output.append(value.is(Kind::kDict) && at % 2 == 1 ? ": " : ", ");
    print_inner(output, value.items()[at]);
  }
  output.append(close);
}

class JsonPrinter {
 public:
  JsonPrinter(Text& output, const JsonStyle& style) : output_(output), style_(style) {}

  void write(const Value& value, int depth) {
    if (value.is_string()) {
      write_string(value.text());
    } else if (value.is(Kind::kList) || value.is(Kind::kTuple) || value.is(Kind::kDict)) {
      write_container(value, depth);
    } else {
      output_.append(spell_scalar(value));
    }
  }

 private:
  static std::string spell_scalar(const Value& value) {
    if (value.is(Kind::kNone)) return "null";
    if (value.is(Kind::kBoolean)) return value.is_true() ? "true" : "false";
    if (value.is(Kind::kInteger)) return std::to_string(value.number());
    if (!value.is(Kind::kFloat)) base::reject("cannot write {} as JSON", value.describe());
    const double real = value.as_real();
    if (std::isfinite(real)) return spell_float(real);
    return std::isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity";
  }

  void write_string(const Text& text) {
    print_quoted(output_, text, "\"", [this](uint32_t code) -> std::string {
      if (code == '\b' || code == '\f') return code == '\b' ? "\\b" : "\\f";
      if (code >= 0x20 && (code < 0x7F || !style_.ensure_ascii)) return {};
      if (code < 0x10000) return fmt::format("\\u{:04x}", code);
      return fmt::format("\\u{:04x}\\u{:04x}", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
    });
  }

  void start_line(int depth) {
    if (!style_.indent) return;
    output_.append("\n");
    for (int level = 0; level < depth; ++level) output_.append(*style_.indent);
  }

  void write_container(const Value& value, int depth) {
    const bool is_dict = value.is(Kind::kDict);
    List items = is_dict ? entries_of(value) : value.items();
    if (is_dict && style_.sort_keys) sort_by_first(items, false);
    output_.append(is_dict ? "{" : "[");
    for (const Value& item : items) {
      if (&item != items.data()) output_.append(style_.item_separator);
      start_line(depth + 1);
      if (is_dict) {
        const Value& key = item.items()[0];
        write_string(key.is_string() ? key.text() : Text(spell_scalar(key)));
        output_.append(style_.key_separator);
      }
      write(is_dict ? item.items()[1] : item, depth + 1);
    }
    if (!items.empty()) start_line(depth);
    output_.append(is_dict ? "}" : "]");
  }

  Text& output_;
  const JsonStyle& style_;
};

}  // namespace

void print(Text& output, const Value& value) {
  switch (value.kind()) {
    case Kind::kUndefined:
      break;
    case Kind::kNone:
      output.append("None");
      break;
    case Kind::kBoolean:
      output.append(value.is_true() ? "True" : "False");
      break;
    case Kind::kInteger:
      output.append(std::to_string(value.number()));
      break;
    case Kind::kFloat:
      output.append(spell_float(value.as_real()));
      break;
    case Kind::kString:
      output.append(value.text());
      break;
    case Kind::kList:
      return print_items(output, value, "[", "]");
    case Kind::kTuple:
      return print_items(output, value, "(", value.items().size() == 1 ? ",)" : ")");
    case Kind::kDict:
      return print_items(output, value, "{", "}");
    default:
      // Python would print an address.
      base::reject("cannot print {}", value.describe());
  }
}

Text to_text(const Value& value) {
  Text text;
  print(text, value);
  return text;
}

Text to_json(const Value& value, const JsonStyle& style) {
  Text text;
  JsonPrinter(text, style).write(value, 0);
  return text;
}

}  // namespace npuforge::llm::jinja
