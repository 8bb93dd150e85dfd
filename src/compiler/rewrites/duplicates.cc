#include <memory_resource>
#include <string>
#include <unordered_map>

#include "compiler/rewrites/rewrites.h"
#include "ir/attributes.h"

namespace npuforge::compiler {
namespace {

/// Importers make a new constant for each bound or factor. Larger ones are told apart by their id.
constexpr size_t kMaxComparedBytes = 256;

/// Equal for operators that give the same result.
class Signature {
 public:
  Signature(const Editor& editor, const Operator& op) {
    text_.reserve(kUsualBytes);
    add_list(ir::name_of(op.operation));
    for (const ir::Attribute& attribute : ir::attributes_of(op.operation))
      add_list(attribute.values);
    add_description(editor[op.outputs[0]]);
    for (const TensorId id : op.inputs) {
      const ir::Tensor& input = editor[id];
      const bool by_value = input.is_constant() && input.constant.size() <= kMaxComparedBytes;
      add_number(by_value ? -1 : int64_t{id});
      if (!by_value) continue;
      add_description(input);
      add_list(input.constant.view());
    }
  }

  std::string text() && { return std::move(text_); }

 private:
  static constexpr size_t kUsualBytes = 1000;

  void add_number(int64_t number) { text_ += base::text_of(base::bytes_of(std::array{number})); }

  void add_list(const auto& values) {
    add_number(std::ssize(values));
    text_ += base::text_of(base::bytes_of(values));
  }

  void add_description(const ir::Tensor& tensor) {
    add_number(static_cast<int64_t>(tensor.type));
    add_list(tensor.shape);
    add_list(tensor.quantization.scales);
    add_list(tensor.quantization.zero_points);
    add_number(tensor.quantization.axis);
  }

  std::string text_;
};

}  // namespace

void merge_duplicates(Editor& editor) {
  // Only the hashes are kept, side by side: the signatures take more memory than the Graph.
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_map<size_t, const Operator*> firsts(&arena);
  editor.sweep([&](const Operator& op) {
    const std::string signature = Signature(editor, op).text();
    const auto [first, is_new] = firsts.try_emplace(std::hash<std::string>()(signature), &op);
    if (!is_new && Signature(editor, *first->second).text() == signature)
      editor.replace(op, first->second->outputs[0]);
  });
}

}  // namespace npuforge::compiler
