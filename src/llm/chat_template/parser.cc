#include "llm/chat_template/parser.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/error.h"
#include "llm/chat_template/lexer.h"

namespace npuforge::llm::jinja {
namespace {

using Type = Node::Type;
using Words = std::initializer_list<std::string_view>;

void adopt(Node& parent, Node&& child) {
  parent.height = std::max(parent.height, child.height + 1);
  if (parent.height > kMaxDepth) base::reject("the template nests over {} levels deep", kMaxDepth);
  parent.children.push_back(std::move(child));
}

template <typename Number>
Number number_of(const std::string& text) {
  Number number{};
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) {
    base::reject("a number is out of range");
  }
  return number;
}

/// Recursive descent. The functions for expressions go from the loosest binding to the tightest.
class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  int line() const { return peek().line; }

  /// Parses up to a tag that starts with one of `ends`, and stops before that word.
  Node block(Words ends) {
    const Level level(depth_, kMaxNesting);
    Node result = make(Type::kBlock);
    while (peek().type != Token::Type::kEnd) {
      if (peek().type == Token::Type::kData) {
        adopt(result, wrap(Type::kPrint, constant(Value::string(take().text))));
      } else if (accept("{{")) {
        adopt(result, wrap(Type::kPrint, tuple(&Parser::expression)));
        expect("}}");
      } else {
        expect("{%");
        if (sees(ends)) return result;
        adopt(result, statement());
        expect("%}");
      }
    }
    if (ends.size() != 0) {
      base::reject("the block of line {} has no `{}`", result.line, *std::rbegin(ends));
    }
    return result;
  }

 private:
  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  const Token& take() { return tokens_[std::min(at_++, tokens_.size() - 1)]; }
  bool sees(Words words, size_t ahead = 0) const {
    const Token& token = peek(ahead);
    return (token.type == Token::Type::kSymbol || token.type == Token::Type::kName) &&
           std::find(words.begin(), words.end(), token.text) != words.end();
  }
  bool accept(std::string_view word) {
    if (!sees({word})) return false;
    ++at_;
    return true;
  }
  [[noreturn]] void unexpected(std::string_view wanted) const {
    if (peek().type == Token::Type::kEnd) base::reject("the template ends before {}", wanted);
    base::reject("expected {}, not `{}`", wanted, base::printable(peek().text));
  }
  void expect(std::string_view word) {
    if (!accept(word)) unexpected(fmt::format("`{}`", word));
  }
  const std::string& name() {
    if (peek().type != Token::Type::kName) unexpected("a name");
    return take().text;
  }
  /// Whether another item follows in a list that `closing` ends; takes the comma or the end.
  bool has_item(std::string_view closing, bool is_first) {
    if (!is_first && !sees({closing}) && !accept(",")) unexpected(fmt::format("`{}`", closing));
    return !accept(closing);
  }

  Node make(Type type, std::string_view label = {}) const {
    return {.type = type,
            .line = tokens_[std::min(at_, tokens_.size()) - (at_ > 0)].line,
            .name = std::string(label)};
  }
  Node wrap(Type type, Node&& child, std::string_view label = {}) const {
    Node node = make(type, label);
    adopt(node, std::move(child));
    return node;
  }
  Node constant(Value value) const {
    Node node = make(Type::kConstant);
    node.constant = std::move(value);
    return node;
  }

  Node statement() {
    if (accept("if")) return if_statement();
    if (accept("for")) return for_statement();
    if (accept("set")) return set_statement();
    if (accept("with")) return with_statement();
    if (accept("call")) return call_statement();
    if (accept("macro")) {
      const std::string& label = name();
      Node result = wrap(Type::kSet, make(Type::kVariable, label));
      adopt(result, macro(label, parameters(), "endmacro"));
      return result;
    }
    if (accept("filter")) return wrap(Type::kPrint, filtered_capture(true, "endfilter"));
    // transformers' mark around an assistant's words, which matters to training alone.
    if (accept("generation")) return wrap(Type::kPrint, capture("endgeneration"));
    if (sees({"break", "continue"})) {
      if (!in_loop_) base::reject("`{}` is outside a loop", peek().text);
      return make(take().text == "break" ? Type::kBreak : Type::kContinue);
    }
    base::reject("the tag `{}` is out of place or not supported", name());
  }

  Node body(Words ends) {
    accept(":");
    expect("%}");
    return block(ends);
  }

  Node capture(std::string_view end) {
    const bool was_in_loop = std::exchange(in_loop_, false);
    Node result = wrap(Type::kCapture, body({end}));
    in_loop_ = was_in_loop;
    expect(end);
    return result;
  }

  /// Filters that are written before the block that they apply to.
  Node filtered_capture(bool starts_with_name, std::string_view end) {
    std::vector<Node> filters;
    while (std::exchange(starts_with_name, false) || accept("|")) filters.push_back(filter({}));
    Node result = capture(end);
    for (Node& outer : filters) {
      Node applied = wrap(Type::kFilter, std::move(result), outer.name);
      for (size_t at = 1; at < outer.children.size(); ++at) {
        adopt(applied, std::move(outer.children[at]));
      }
      result = std::move(applied);
    }
    return result;
  }

  Node if_statement() {
    Node result = make(Type::kIf);
    do {
      adopt(result, tuple(&Parser::disjunction));
      adopt(result, body({"elif", "else", "endif"}));
    } while (accept("elif"));
    if (accept("else")) {
      adopt(result, constant(Value::boolean(true)));
      adopt(result, body({"endif"}));
    }
    expect("endif");
    return result;
  }

  Node for_statement() {
    Node result = wrap(Type::kFor, tuple(&Parser::target));
    expect("in");
    adopt(result, tuple(&Parser::disjunction));
    adopt(result, accept("if") ? expression() : constant(Value::boolean(true)));
    if (sees({"recursive"})) base::reject("a recursive loop is not supported");
    const bool was_in_loop = std::exchange(in_loop_, true);
    adopt(result, body({"else", "endfor"}));
    in_loop_ = was_in_loop;
    adopt(result, accept("else") ? body({"endfor"}) : make(Type::kBlock));
    expect("endfor");
    return result;
  }

  Node set_statement() {
    Node result = wrap(Type::kSet, tuple(&Parser::target));
    adopt(result, accept("=") ? tuple(&Parser::expression) : filtered_capture(false, "endset"));
    return result;
  }

  Node with_statement() {
    std::vector<Node> assignments;
    while (!sees({"%}"})) {
      if (!assignments.empty()) expect(",");
      assignments.push_back(wrap(Type::kSet, target()));
      expect("=");
      adopt(assignments.back(), expression());
    }
    Node result = wrap(Type::kWith, body({"endwith"}));
    expect("endwith");
    for (Node& assignment : assignments) adopt(result, std::move(assignment));
    return result;
  }

  Node call_statement() {
    std::vector<Node> signature = sees({"("}) ? parameters() : std::vector<Node>();
    Node call = expression();
    if (call.type != Type::kCall) base::reject("`call` needs a macro and its arguments");
    adopt(call, wrap(Type::kKeyword, macro("caller", std::move(signature), "endcall"), "caller"));
    return wrap(Type::kPrint, std::move(call));
  }

  std::vector<Node> parameters() {
    std::vector<Node> result;
    expect("(");
    while (has_item(")", result.empty())) {
      const std::string& label = name();
      result.push_back(wrap(Type::kKeyword,
                            accept("=") ? expression() : constant(Value::undefined(label)), label));
    }
    return result;
  }

  Node macro(std::string_view label, std::vector<Node> signature, std::string_view end) {
    Node result = wrap(Type::kMacro, std::move(capture(end).children[0]), label);
    for (Node& parameter : signature) adopt(result, std::move(parameter));
    return result;
  }

  Node target() {
    const Level level(depth_, kMaxNesting);
    if (accept("(")) {
      Node inner = tuple(&Parser::target);
      expect(")");
      return inner;
    }
    Node variable = make(Type::kVariable, name());
    if (!accept(".")) return variable;
    return wrap(Type::kAttribute, std::move(variable), name());
  }

  /// One item, or several with commas.
  Node tuple(Node (Parser::*item)()) {
    Node first = (this->*item)();
    if (!sees({","})) return first;
    Node result = wrap(Type::kTuple, std::move(first));
    while (accept(",") && !sees({")", "}}", "%}", "in", "="})) adopt(result, (this->*item)());
    return result;
  }

  Node expression() {
    const Level level(depth_, kMaxNesting);
    Node result = disjunction();
    while (accept("if")) {
      result = wrap(Type::kConditional, std::move(result));
      adopt(result, disjunction());
      adopt(result, accept("else") ? expression() : constant({}));
    }
    return result;
  }

  Node chain(Type type, Words operators, Node (Parser::*operand)()) {
    Node result = (this->*operand)();
    while (sees(operators)) {
      result = wrap(type, std::move(result), take().text);
      adopt(result, (this->*operand)());
    }
    return result;
  }

  Node disjunction() { return chain(Type::kOr, {"or"}, &Parser::conjunction); }
  Node conjunction() { return chain(Type::kAnd, {"and"}, &Parser::negation); }

  Node negation() {
    if (!accept("not")) return comparison();
    const Level level(depth_, kMaxNesting);
    return wrap(Type::kNot, negation());
  }

  Node comparison() {
    Node result = wrap(Type::kComparison, sum());
    while (sees({"==", "!=", "<", "<=", ">", ">=", "in"}) || (sees({"not"}) && sees({"in"}, 1))) {
      std::string relation = accept("not") ? "not " : "";
      relation += take().text;
      adopt(result, wrap(Type::kKeyword, sum(), relation));
    }
    if (result.children.size() == 1) return std::move(result.children[0]);
    return result;
  }

  Node sum() { return chain(Type::kBinary, {"+", "-"}, &Parser::concatenation); }
  Node concatenation() { return chain(Type::kBinary, {"~"}, &Parser::product); }
  Node product() { return chain(Type::kBinary, {"*", "/", "//", "%"}, &Parser::power); }
  Node power() { return chain(Type::kBinary, {"**"}, &Parser::filtered); }

  Node filtered() {
    Node result = signed_operand();
    while (true) {
      if (accept("|")) {
        result = filter(std::move(result));
      } else if (accept("is")) {
        result = test(std::move(result));
      } else {
        return result;
      }
    }
  }

  Node filter(Node&& subject) {
    Node result = wrap(Type::kFilter, std::move(subject), name());
    if (accept("(")) arguments(result);
    return result;
  }

  Node test(Node&& subject) {
    const bool negated = accept("not");
    Node result = wrap(Type::kTest, std::move(subject), name());
    const bool is_operand = peek().type != Token::Type::kSymbol && peek().type != Token::Type::kEnd;
    if (accept("(")) {
      arguments(result);
    } else if (sees({"[", "{"}) || (is_operand && !sees({"else", "or", "and", "if"}))) {
      adopt(result, postfixed());
    }
    if (!negated) return result;
    return wrap(Type::kNot, std::move(result));
  }

  Node signed_operand() {
    if (!sees({"-", "+"})) return postfixed();
    const Level level(depth_, kMaxNesting);
    Node result = wrap(Type::kBinary, constant(Value::integer(take().text == "-" ? -1 : 1)), "*");
    adopt(result, signed_operand());
    return result;
  }

  Node postfixed() {
    Node result = primary();
    while (true) {
      if (accept("(")) {
        result = wrap(Type::kCall, std::move(result));
        arguments(result);
      } else if (accept("[")) {
        result = subscript(std::move(result));
      } else if (!accept(".")) {
        return result;
      } else if (peek().type == Token::Type::kInteger) {
        result = wrap(Type::kItem, std::move(result));
        adopt(result, primary());
      } else {
        result = wrap(Type::kAttribute, std::move(result), name());
      }
    }
  }

  void arguments(Node& call) {
    for (bool first = true; has_item(")", first); first = false) {
      if (!sees({"="}, 1)) {
        adopt(call, expression());
        continue;
      }
      const std::string& keyword = name();
      expect("=");
      adopt(call, wrap(Type::kKeyword, expression(), keyword));
    }
  }

  Node subscript(Node&& object) {
    const auto bound = [this] { return sees({":", "]"}) ? constant(Value::none()) : expression(); };
    Node result = wrap(Type::kItem, std::move(object));
    adopt(result, bound());
    if (accept(":")) {
      result.type = Type::kSlice;
      adopt(result, bound());
      adopt(result, accept(":") ? bound() : constant(Value::none()));
    }
    expect("]");
    return result;
  }

  Node primary() {
    if (sees({"true", "True", "false", "False"})) {
      return constant(Value::boolean(take().text.size() == 4));
    }
    if (accept("none") || accept("None")) return constant(Value::none());
    switch (peek().type) {
      case Token::Type::kName:
        return make(Type::kVariable, take().text);
      case Token::Type::kInteger:
        return constant(Value::integer(number_of<int64_t>(take().text)));
      case Token::Type::kFloat:
        return constant(Value::real(number_of<double>(take().text)));
      case Token::Type::kString: {
        Text text;
        while (peek().type == Token::Type::kString) text.append(take().text);
        return constant(std::move(text));
      }
      default:
        return bracketed();
    }
  }

  Node bracketed() {
    if (accept("(")) {
      Node inner = sees({")"}) ? make(Type::kTuple) : tuple(&Parser::expression);
      expect(")");
      return inner;
    }
    if (!sees({"[", "{"})) unexpected("an expression");
    const bool is_dict = take().text == "{";
    Node result = make(is_dict ? Type::kDict : Type::kList);
    while (has_item(is_dict ? "}" : "]", result.children.empty())) {
      adopt(result, expression());
      if (!is_dict) continue;
      expect(":");
      adopt(result, expression());
    }
    return result;
  }

  std::vector<Token> tokens_;
  size_t at_ = 0;
  int depth_ = 0;
  bool in_loop_ = false;
};

}  // namespace

Node parse(std::string_view source) {
  Parser parser(tokenize(source));
  try {
    return parser.block({});
  } catch (const Error& error) {
    base::reject("line {}: {}", parser.line(), error.what());
  }
}

}  // namespace npuforge::llm::jinja
