#include "llm/chat_template/lexer.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "llm/chat_template/text.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm::jinja {
namespace {

using Type = Token::Type;

/// Every line ends in \n, except that the last one does not end.
std::string with_plain_line_ends(std::string_view source) {
  std::string result;
  for (size_t at = 0; at < source.size(); ++at) {
    if (source.substr(at, 2) != "\r\n") result += source[at] == '\r' ? '\n' : source[at];
  }
  if (result.ends_with('\n')) result.pop_back();
  return result;
}

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  std::vector<Token> run() {
    while (at_ < source_.size()) {
      size_t tag = source_.find('{', at_);
      while (tag != kNowhere && !is_one_of(tag + 1, "{%#")) tag = source_.find('{', tag + 1);
      read_data(std::min(tag, source_.size()));
      if (tag == kNowhere) break;
      if (source_[tag + 1] == '#') {
        skip_comment();
      } else if (end_of_word_tag(tag, "raw") != kNowhere) {
        read_raw();
      } else {
        read_tag();
      }
    }
    emit(Type::kEnd, "");
    return std::move(tokens_);
  }

  int line() const { return line_; }

 private:
  bool is_one_of(size_t at, std::string_view bytes) const {
    return at < source_.size() && bytes.find(source_[at]) != kNowhere;
  }
  bool has(size_t at, std::string_view text) const { return source_.substr(at).starts_with(text); }
  void emit(Type type, std::string_view text) {
    tokens_.push_back({type, std::string(text), line_});
  }
  void move_to(size_t at) {
    line_ += static_cast<int>(std::count(source_.begin() + at_, source_.begin() + at, '\n'));
    at_ = at;
  }
  size_t after_opening(size_t tag) const { return tag + (is_one_of(tag + 2, "+-") ? 3 : 2); }

  /// Reads the text before `tag`, less the white space that the tag removes.
  void read_data(size_t tag) {
    std::string_view data = source_.substr(at_, tag - at_);
    if (is_one_of(tag + 2, "-")) {
      data = without_trailing_spaces(data);
    } else if (is_one_of(tag + 1, "%#") && !is_one_of(tag + 2, "+")) {
      const size_t last_line = data.rfind('\n') + 1;
      const bool starts_line = last_line > 0 || at_ == 0 || source_[at_ - 1] == '\n';
      if (starts_line && skip_spaces(data, last_line) == data.size()) {
        data = data.substr(0, last_line);
      }
    }
    if (!data.empty()) emit(Type::kData, data);
    move_to(tag);
  }

  /// Moves past the two closing characters at `closing`, and the white space that they remove.
  void leave_tag(size_t closing, bool trims_line_end) {
    const char sign = closing > at_ ? source_[closing - 1] : ' ';
    size_t end = closing + 2;
    if (sign == '-') {
      end = skip_spaces(source_, end);
    } else if (sign != '+' && trims_line_end && is_one_of(end, "\n")) {
      ++end;
    }
    move_to(end);
  }

  void skip_comment() {
    move_to(after_opening(at_));
    const size_t closing = source_.find("#}", at_);
    if (closing == kNowhere) base::reject("a comment is never closed");
    leave_tag(closing, true);
  }

  /// Where the %} is, if the tag at `tag` holds `word` alone.
  size_t end_of_word_tag(size_t tag, std::string_view word) const {
    size_t at = skip_spaces(source_, after_opening(tag));
    if (!has(tag, "{%") || !has(at, word)) return kNowhere;
    at = skip_spaces(source_, at + word.size());
    if (is_one_of(at, "+-")) ++at;
    return has(at, "%}") ? at : kNowhere;
  }

  void read_raw() {
    leave_tag(end_of_word_tag(at_, "raw"), false);
    size_t tag = source_.find("{%", at_);
    while (tag != kNowhere && end_of_word_tag(tag, "endraw") == kNowhere) {
      tag = source_.find("{%", tag + 2);
    }
    if (tag == kNowhere) base::reject("`raw` has no `endraw`");
    read_data(tag);
    leave_tag(end_of_word_tag(tag, "endraw"), true);
  }

  void read_tag() {
    const bool is_block = has(at_, "{%");
    const std::string_view closing = is_block ? "%}" : "}}";
    emit(Type::kSymbol, source_.substr(at_, 2));
    move_to(after_opening(at_));
    for (int open_braces = 0;;) {
      move_to(skip_spaces(source_, at_));
      if (at_ == source_.size()) return;
      const size_t end = at_ + (is_one_of(at_, is_block ? "+-" : "-") ? 1 : 0);
      if (open_braces == 0 && has(end, closing)) {
        emit(Type::kSymbol, closing);
        return leave_tag(end, is_block);
      }
      if (is_one_of(at_, "{}")) open_braces += source_[at_] == '{' ? 1 : -1;
      read_token();
    }
  }

  void read_token() {
    if (is_one_of(at_, "'\"")) return read_string();
    if (is_digit(source_[at_])) return read_number();
    size_t end = at_;
    while (end < source_.size() && is_word_character(character_at(source_, end))) {
      end = next_character(source_, end);
    }
    const Type type = end > at_ ? Type::kName : Type::kSymbol;
    if (type == Type::kSymbol) {
      const bool is_pair =
          has(at_, "//") || has(at_, "**") || (is_one_of(at_, "=!<>") && is_one_of(at_ + 1, "="));
      end = is_pair ? at_ + 2 : next_character(source_, at_);
    }
    emit(type, source_.substr(at_, end - at_));
    at_ = end;
  }

  void read_number() {
    const size_t begin = at_;
    const auto skip_digits = [this](size_t from) {
      if (from >= source_.size() || !is_digit(source_[from])) return false;
      at_ = std::min(source_.find_first_not_of("0123456789_", from), source_.size());
      return true;
    };
    skip_digits(at_);
    const size_t integer_end = at_;
    // In `rows.0.1` the numbers are indices.
    if (source_[begin - 1] != '.') {
      if (is_one_of(at_, ".")) skip_digits(at_ + 1);
      if (is_one_of(at_, "eE")) skip_digits(at_ + (is_one_of(at_ + 1, "+-") ? 2 : 1));
    }
    emit(at_ == integer_end ? Type::kInteger : Type::kFloat, source_.substr(begin, at_ - begin));
    std::erase(tokens_.back().text, '_');
  }

  void read_string() {
    std::string text;
    size_t at = at_ + 1;
    while (at < source_.size() && source_[at] != source_[at_]) {
      if (source_[at] == '\\' && at + 1 < source_.size()) {
        at = read_escape(at + 1, text);
      } else {
        text += source_[at++];
      }
    }
    if (at == source_.size()) base::reject("a string is never closed");
    emit(Type::kString, text);
    move_to(at + 1);
  }

  /// Reads what follows a backslash, and returns where that ends.
  size_t read_escape(size_t at, std::string& text) const {
    const char letter = source_[at];
    if (letter == '\n') return at + 1;
    if (const size_t index = std::string_view("ntrabfv\\'\"").find(letter); index != kNowhere) {
      text += "\n\t\r\a\b\f\v\\'\""[index];
      return at + 1;
    }
    const bool is_octal = letter >= '0' && letter <= '7';
    if (!is_octal && !is_one_of(at, "xuU")) {
      text += '\\';
      return at;
    }
    const size_t length = is_octal ? 3 : letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
    const std::string_view digits = source_.substr(is_octal ? at : at + 1, length);
    uint32_t code = 0;
    const char* end =
        std::from_chars(digits.data(), digits.data() + digits.size(), code, is_octal ? 8 : 16).ptr;
    const bool is_character = code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF);
    if (!is_character || (!is_octal && static_cast<size_t>(end - digits.data()) != length)) {
      base::reject("a \\{} escape names no character", letter);
    }
    append_character(text, code);
    return end - source_.data();
  }

  std::string_view source_;
  size_t at_ = 0;
  int line_ = 1;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  if (source.size() > kMaxTemplateBytes) {
    base::reject("the template is larger than {} MiB", kMaxTemplateBytes >> 20);
  }
  require_utf8(source);
  const std::string plain = with_plain_line_ends(source);
  Lexer lexer(plain);
  try {
    return lexer.run();
  } catch (const Error& error) {
    base::reject("line {}: {}", lexer.line(), error.what());
  }
}

}  // namespace npuforge::llm::jinja
