#include "llm/chat_template/interpreter.h"

#include <ctime>
#include <utility>

#include "base/error.h"
#include "llm/chat_template/filters.h"
#include "llm/chat_template/methods.h"
#include "llm/chat_template/operators.h"
#include "llm/chat_template/printer.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm::jinja {
namespace {

using Type = Node::Type;

/// The limit of Jinja's sandbox.
constexpr size_t kMaxRange = 100'000;
constexpr std::string_view kFunctions[] = {"dict", "namespace", "raise_exception", "range",
                                           "strftime_now"};

Value range(const Arguments& arguments) {
  const List given = arguments.bind({"start", "stop", "step"});
  const bool has_start = given[1].is_defined();
  const int64_t stop = given[has_start ? 1 : 0].as_integer();
  const int64_t step = given[2].is_defined() ? given[2].as_integer() : 1;
  if (step == 0) base::reject("a range has the step 0");
  List items;
  for (int64_t at = has_start ? given[0].as_integer() : 0; step > 0 ? at < stop : at > stop;) {
    if (items.size() == kMaxRange) base::reject("a range has over {} items", kMaxRange);
    items.push_back(Value::integer(at));
    if (__builtin_add_overflow(at, step, &at)) break;
  }
  return items;
}

Text local_time(const Text& format) {
  const std::time_t now = std::time(nullptr);
  std::tm fields{};
  localtime_r(&now, &fields);
  std::string text(1024, '\0');
  spend_steps(text.size() + format.size());
  text.resize(std::strftime(text.data(), text.size(), std::string(format.view()).c_str(), &fields));
  return Text(take_whole_characters(text), !format.quoted().empty());
}

/// The items of `dict(...)`.
List collect_entries(const Arguments& arguments) {
  List entries;
  for (const Value& source : arguments.positional) {
    for (const Value& pair : source.is(Kind::kDict) ? entries_of(source) : elements_of(source)) {
      set_entry(entries, get_item(pair, Value::integer(0)), get_item(pair, Value::integer(1)));
    }
  }
  for (size_t at = 0; at < arguments.keywords.size(); at += 2) {
    set_entry(entries, arguments.keywords[at], arguments.keywords[at + 1]);
  }
  return entries;
}

/// The variables of the template, of one pass of a loop, or of one call of a macro.
struct Scope {
  Scope* outer = nullptr;
  /// Tells this scope from a later one at its address.
  int64_t serial = 0;
  /// Names point into the tree or the caller's variables.
  MeteredVector<std::pair<std::string_view, Value>> variables;

  Value* find(std::string_view name) {
    spend_steps(1 + variables.size() * (1 + name.size() / 32) / 4);
    for (auto& [known, value] : variables) {
      if (known == name) return &value;
    }
    return nullptr;
  }
  void set(std::string_view name, Value value) {
    Value* place = find(name);
    (place != nullptr ? *place : variables.emplace_back(name, Value()).second) = std::move(value);
  }
};

class Interpreter {
 public:
  Text run(const Node& root, const List& variables) {
    const InnerScope globals(*this, nullptr);
    for (const std::string_view name : kFunctions) scope_->set(name, {Text(name), Kind::kFunction});
    for (size_t at = 0; at < variables.size(); at += 2) {
      scope_->set(variables[at].text().view(), variables[at + 1]);
    }
    return capture(root);
  }

  /// After an error, the line of the innermost node.
  int line() const { return line_; }

 private:
  enum class Flow { kNext, kBreak, kContinue };

  struct Macro {
    const Node* definition;
    size_t scope_index;
    int64_t scope_serial;
  };

  class InnerScope {
   public:
    InnerScope(Interpreter& owner, Scope* outer)
        : owner_(owner), scope_{outer, ++owner.scopes_made_}, previous_(owner.scope_) {
      owner.live_scopes_.push_back(&scope_);
      owner.scope_ = &scope_;
    }
    InnerScope(const InnerScope&) = delete;
    InnerScope& operator=(const InnerScope&) = delete;
    ~InnerScope() {
      owner_.live_scopes_.pop_back();
      owner_.scope_ = previous_;
    }

   private:
    Interpreter& owner_;
    Scope scope_;
    Scope* previous_;
  };

  Text capture(const Node& block) {
    Text output;
    execute(block, output);
    return output;
  }

  Flow execute(const Node& node, Text& output) {
    line_ = node.line;
    const Level level(depth_, kMaxDepth);
    spend_steps(1);
    const std::vector<Node>& children = node.children;
    switch (node.type) {
      case Type::kBlock:
        for (const Node& statement : children) {
          if (const Flow flow = execute(statement, output); flow != Flow::kNext) return flow;
        }
        return Flow::kNext;
      case Type::kPrint:
        print(output, evaluate(children[0]));
        return Flow::kNext;
      case Type::kIf:
        for (size_t at = 0; at < children.size(); at += 2) {
          if (evaluate(children[at]).is_true()) return execute(children[at + 1], output);
        }
        return Flow::kNext;
      case Type::kFor:
        return execute_loop(node, output);
      case Type::kSet:
        assign(children[0], evaluate(children[1]));
        return Flow::kNext;
      case Type::kWith:
        return execute_with(node, output);
      default:
        return node.type == Type::kBreak ? Flow::kBreak : Flow::kContinue;
    }
  }

  Flow execute_loop(const Node& node, Text& output) {
    const Node& target = node.children[0];
    const Node& condition = node.children[2];
    List chosen = elements_of(evaluate(node.children[1]));
    if (condition.type != Type::kConstant || !condition.constant.is_true()) {
      for (const Value& item : std::exchange(chosen, {})) {
        const InnerScope scope(*this, scope_);
        assign(target, item);
        if (evaluate(condition).is_true()) chosen.push_back(item);
      }
    }
    const Value items(std::move(chosen));
    for (int64_t index = 0; index < std::ssize(items.items()); ++index) {
      const InnerScope scope(*this, scope_);
      line_ = node.line;
      assign(target, items.items()[index]);
      scope_->set("loop", items.loop_at(index));
      if (execute(node.children[3], output) == Flow::kBreak) break;
    }
    if (items.is_true()) return Flow::kNext;
    const InnerScope scope(*this, scope_);
    return execute(node.children[4], output);
  }

  Flow execute_with(const Node& node, Text& output) {
    List values;
    for (size_t at = 1; at < node.children.size(); ++at) {
      values.push_back(evaluate(node.children[at].children[1]));
    }
    const InnerScope scope(*this, scope_);
    for (size_t at = 0; at < values.size(); ++at) {
      assign(node.children[at + 1].children[0], values[at]);
    }
    return execute(node.children[0], output);
  }

  void assign(const Node& target, const Value& value) {
    if (target.type == Type::kVariable) return scope_->set(target.name, value);
    if (target.type == Type::kAttribute) {
      const Value object = evaluate(target.children[0]);
      if (!object.is(Kind::kNamespace)) {
        base::reject("cannot set `{}` of {}, which is no namespace", target.name,
                     object.describe());
      }
      return set_entry(namespaces_[object.number()], Value::string(target.name), value);
    }
    const List items = elements_of(value);
    if (items.size() != target.children.size()) {
      base::reject("cannot unpack {} values into {} names", items.size(), target.children.size());
    }
    for (size_t at = 0; at < items.size(); ++at) assign(target.children[at], items[at]);
  }

  Value evaluate(const Node& node) {
    const int outer_line = std::exchange(line_, node.line);
    const Level level(depth_, kMaxDepth);
    spend_steps(1);
    Value value = compute(node);
    line_ = outer_line;
    return value;
  }

  List evaluate_children(const Node& node) {
    List values;
    values.reserve(node.children.size());
    for (const Node& child : node.children) values.push_back(evaluate(child));
    return values;
  }

  Value compute(const Node& node) {
    const std::vector<Node>& children = node.children;
    switch (node.type) {
      case Type::kVariable:
        return look_up(node.name);
      case Type::kList:
        return evaluate_children(node);
      case Type::kTuple:
        return {evaluate_children(node), Kind::kTuple};
      case Type::kDict: {
        const List given = evaluate_children(node);
        List entries;
        for (size_t at = 0; at < given.size(); at += 2)
          set_entry(entries, given[at], given[at + 1]);
        return {std::move(entries), Kind::kDict};
      }
      case Type::kAttribute:
        return get_attribute(opened(evaluate(children[0])), node.name);
      case Type::kItem: {
        const Value object = opened(evaluate(children[0]));
        return get_item(object, evaluate(children[1]));
      }
      case Type::kSlice: {
        const List given = evaluate_children(node);
        return get_slice(given[0], given[1], given[2], given[3]);
      }
      case Type::kCall:
      case Type::kFilter:
      case Type::kTest:
        return apply(node);
      case Type::kNot:
        return Value::boolean(!evaluate(children[0]).is_true());
      case Type::kAnd:
      case Type::kOr: {
        Value left = evaluate(children[0]);
        return left.is_true() == (node.type == Type::kOr) ? left : evaluate(children[1]);
      }
      case Type::kBinary: {
        const Value left = evaluate(children[0]);
        return apply_operator(node.name, left, evaluate(children[1]));
      }
      case Type::kComparison:
        return Value::boolean(holds(node));
      case Type::kConditional:
        return evaluate(children[evaluate(children[1]).is_true() ? 0 : 2]);
      case Type::kCapture: {
        const InnerScope scope(*this, scope_);
        return capture(children[0]);
      }
      case Type::kMacro:
        macros_.push_back({&node, live_scopes_.size() - 1, scope_->serial});
        return Value::numbered(Kind::kMacro, std::ssize(macros_) - 1);
      default:
        return node.constant;
    }
  }

  Value look_up(std::string_view name) const {
    for (Scope* scope = scope_; scope != nullptr; scope = scope->outer) {
      if (const Value* value = scope->find(name)) return *value;
    }
    return Value::undefined(name);
  }

  /// A namespace's present contents, and any other value itself.
  Value opened(const Value& value) const {
    return value.is(Kind::kNamespace) ? Value(namespaces_[value.number()], Kind::kDict) : value;
  }

  bool holds(const Node& comparison) {
    Value left = evaluate(comparison.children[0]);
    for (size_t at = 1; at < comparison.children.size(); ++at) {
      const Node& link = comparison.children[at];
      Value right = evaluate(link.children[0]);
      if (!compare(link.name, left, right)) return false;
      left = std::move(right);
    }
    return true;
  }

  Value apply(const Node& node) {
    const Value subject = evaluate(node.children[0]);
    Arguments arguments;
    for (size_t at = 1; at < node.children.size(); ++at) {
      const Node& argument = node.children[at];
      if (argument.type == Type::kKeyword) {
        set_entry(arguments.keywords, Value::string(argument.name), evaluate(argument.children[0]));
      } else {
        arguments.positional.push_back(evaluate(argument));
      }
    }
    if (node.type == Type::kFilter) return apply_filter(node.name, subject, arguments);
    if (node.type == Type::kTest) return Value::boolean(apply_test(node.name, subject, arguments));
    if (subject.is(Kind::kMacro)) return call_macro(macros_[subject.number()], arguments);
    if (subject.is(Kind::kFunction)) return call_function(subject.text().view(), arguments);
    if (!subject.is(Kind::kMethod)) base::reject("cannot call {}", subject.describe());
    return call_method(subject.items()[0], subject.items()[1].text().view(), arguments);
  }

  Value call_function(std::string_view name, const Arguments& arguments) {
    if (name == "range") return range(arguments);
    if (name == "dict") return {collect_entries(arguments), Kind::kDict};
    if (name == "strftime_now") return local_time(arguments.bind({"format"})[0].as_text());
    if (name == "raise_exception") {
      base::reject("the template refuses the conversation: {}",
                   base::printable(to_text(arguments.bind({"message"})[0]).view()));
    }
    namespaces_.push_back(collect_entries(arguments));
    return Value::numbered(Kind::kNamespace, std::ssize(namespaces_) - 1);
  }

  Value call_macro(Macro macro, const Arguments& arguments) {
    const Node& definition = *macro.definition;
    if (macro.scope_index >= live_scopes_.size() ||
        live_scopes_[macro.scope_index]->serial != macro.scope_serial) {
      base::reject("the macro `{}` is called after its block has ended", definition.name);
    }
    const InnerScope scope(*this, live_scopes_[macro.scope_index]);
    const Value keywords(arguments.keywords, Kind::kDict);
    size_t used = 0;
    if (const Value* caller = keywords.find("caller")) {
      scope_->set("caller", *caller);
      ++used;
    }
    for (size_t at = 0; at + 1 < definition.children.size(); ++at) {
      const Node& parameter = definition.children[at + 1];
      const Value* given = at < arguments.positional.size() ? &arguments.positional[at]
                                                            : keywords.find(parameter.name);
      scope_->set(parameter.name, given != nullptr ? *given : evaluate(parameter.children[0]));
      if (given != nullptr) ++used;
    }
    if (used < arguments.positional.size() + arguments.keywords.size() / 2) {
      base::reject("the macro `{}` is given an argument that it lacks", definition.name);
    }
    return capture(definition.children[0]);
  }

  Scope* scope_ = nullptr;
  std::vector<Scope*> live_scopes_;
  int64_t scopes_made_ = 0;
  MeteredVector<List> namespaces_;
  MeteredVector<Macro> macros_;
  int depth_ = 0;
  int line_ = 1;
};

}  // namespace

Text run(const Node& root, const List& variables) {
  Interpreter interpreter;
  try {
    return interpreter.run(root, variables);
  } catch (const Error& error) {
    base::reject("line {}: {}", interpreter.line(), error.what());
  }
}

}  // namespace npuforge::llm::jinja
