// Einsum, as a chain of matrix products from left to right.
#include <algorithm>
#include <cctype>

#include "formats/onnx/call.h"

namespace npuforge::onnx {
namespace {

/// A value with a letter for each axis. The axes of an ellipsis have digits, counted from its end.
struct Term {
  Value value;
  std::string letters;

  int32_t axis(char letter) const { return bounded(static_cast<int64_t>(letters.find(letter))); }
  int32_t size(char letter) const { return value.shape[axis(letter)]; }

  ir::Shape sizes(std::string_view wanted) const {
    ir::Shape shape;
    for (const char letter : wanted) shape.push_back(size(letter));
    return shape;
  }

  Value in_order(std::string_view wanted) const {
    Axes order;
    for (const char letter : wanted) order.push_back(axis(letter));
    return transpose(value, order);
  }
};

bool has(std::string_view letters, char letter) {
  return letters.find(letter) != std::string::npos;
}

std::string spelled_out(std::string_view stated, int64_t hidden_axes) {
  std::string letters(stated);
  const size_t dots = letters.find("...");
  if (dots != std::string::npos) letters.erase(dots, 3);
  if (!std::ranges::all_of(letters, [](unsigned char letter) { return std::isalpha(letter) != 0; }))
    base::reject("'{}' is no term of an equation", printable_name(stated));
  for (int64_t i = 0; dots != std::string::npos && i < hidden_axes; ++i)
    letters.insert(dots, 1, static_cast<char>('0' + i));
  return letters;
}

/// Where a letter stands twice, only the diagonal counts.
Term without_repeats(Term term) {
  for (int32_t last = term.value.rank() - 1; last > 0; --last) {
    const char letter = term.letters[last];
    const int32_t first = term.axis(letter);
    if (first == last) continue;
    const int32_t size = term.size(letter);
    if (term.value.shape[last] != size) base::reject("the axes '{}' differ in size", letter);
    const Value adjacent = move_axis(term.value, last, first + 1);
    ir::Shape shape = adjacent.shape;
    shape.erase(shape.begin() + first);
    shape[first] = size * size;
    term.value = slice(reshape(adjacent, shape), first, 0, size, size + 1);
    term.letters.erase(last, 1);
  }
  return term;
}

Term summed_down_to(Term term, std::string_view needed) {
  for (const char letter : std::string(term.letters)) {
    if (has(needed, letter)) continue;
    const int32_t axis = term.axis(letter);
    ir::Shape shape = term.value.shape;
    shape.erase(shape.begin() + axis);
    term.value = reshape(reduce(term.value, ir::Reduce::Fold::kSum, {axis}), shape);
    term.letters.erase(axis, 1);
  }
  return term;
}

Term multiply(Term left, Term right, const std::string& needed) {
  left = summed_down_to(std::move(left), needed + right.letters);
  right = summed_down_to(std::move(right), needed + left.letters);
  std::string batches;
  std::string rows;
  std::string depth;
  std::string columns;
  for (const char letter : left.letters)
    (!has(right.letters, letter) ? rows : has(needed, letter) ? batches : depth) += letter;
  for (const char letter : right.letters) {
    if (!has(left.letters, letter)) columns += letter;
  }
  const ir::Shape depth_sizes = broadcast(left.sizes(depth), right.sizes(depth));
  const auto matrices = [&](const Term& term, const std::string& first, const std::string& second) {
    const auto sizes = [&](const std::string& part) {
      return &part == &depth ? depth_sizes : term.sizes(part);
    };
    const Value all = expand(term.in_order(batches + first + second),
                             joined(joined(term.sizes(batches), sizes(first)), sizes(second)));
    return reshape(all, joined(term.sizes(batches), {bounded(ir::element_count(sizes(first))),
                                                     bounded(ir::element_count(sizes(second)))}));
  };
  const Value first = matrices(left, rows, depth);
  const Value product = multiply_matrices(first, matrices(right, depth, columns));
  const ir::Shape shape = joined({product.shape.begin(), product.shape.end() - 2},
                                 joined(left.sizes(rows), right.sizes(columns)));
  return {reshape(product, shape), batches + rows + columns};
}

Value read_einsum(Call& call) {
  constexpr size_t kMaxEquation = 1024;
  std::string equation(call.text("equation", ""));
  if (equation.size() > kMaxEquation) base::reject("its equation is longer than {}", kMaxEquation);
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string operands = equation.substr(0, arrow);
  if (std::ranges::count(operands, ',') + 1 != std::ssize(call.inputs))
    base::reject("its equation does not have {} terms", call.inputs.size());

  std::vector<Term> terms;
  int64_t most_hidden = 0;
  size_t start = 0;
  for (const Value& value : call.all_inputs()) {
    const std::string stated = operands.substr(start, operands.find(',', start) - start);
    start += stated.size() + 1;
    const int64_t hidden = value.rank() - std::ssize(spelled_out(stated, 0));
    const std::string letters = spelled_out(stated, hidden);
    expect_rank(value, bounded(std::ssize(letters)), bounded(std::ssize(letters)));
    most_hidden = std::max(most_hidden, hidden);
    terms.push_back(without_repeats({value, letters}));
  }
  std::string stated = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (char letter = 'A'; arrow == std::string::npos && letter <= 'z'; ++letter) {
    if (std::ranges::count(operands, letter) == 1) stated += letter;
  }
  const std::string output = spelled_out(stated, most_hidden);

  Term result = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    std::string needed = output;
    for (const Term& later : std::span(terms).subspan(i + 1)) needed += later.letters;
    result = multiply(std::move(result), terms[i], needed);
  }
  return summed_down_to(std::move(result), output).in_order(output);
}

constexpr NamedReader kReaders[] = {{"Einsum", read_einsum}};

}  // namespace

std::span<const NamedReader> einsum_readers() { return kReaders; }

}  // namespace npuforge::onnx
