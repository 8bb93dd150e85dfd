// A template as a tree.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "llm/chat_template/value.h"

namespace npuforge::llm::jinja {

struct Node {
  /// Each comment lists the children.
  enum class Type {
    // Expressions.
    kConstant,     // none; `constant`
    kVariable,     // none; `name`
    kList,         // items
    kTuple,        // items
    kDict,         // each key and then its value
    kAttribute,    // object; `name`
    kItem,         // object, key
    kSlice,        // object, start, stop, step
    kCall,         // callee, arguments
    kFilter,       // subject, arguments; `name`
    kTest,         // subject, arguments; `name`
    kKeyword,      // value; `name`. An argument, or a parameter and its default
    kNot,          // operand
    kAnd,          // left, right
    kOr,           // left, right
    kBinary,       // left, right; `name` is the operator
    kComparison,   // first operand, then a kKeyword of operator and operand for each link
    kConditional,  // value, condition, other value
    kCapture,      // block, whose output is the value
    kMacro,        // block, parameters; `name`
    // Statements.
    kBlock,  // statements
    kPrint,  // expression
    kIf,     // each condition and then its block
    kFor,    // target, sequence, condition, block, else block
    kSet,    // target, value
    kWith,   // block, then a kSet for each variable
    kBreak,
    kContinue,
  };

  Type type = Type::kConstant;
  int line = 0;
  /// Of this subtree; bounded, since running and destroying it recurse.
  int height = 1;
  std::string name;
  Value constant;
  std::vector<Node> children;
};

/// Returns a kBlock. Errors start with the line.
Node parse(std::string_view source);

}  // namespace npuforge::llm::jinja
