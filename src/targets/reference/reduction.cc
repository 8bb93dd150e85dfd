#include "targets/reference/operators.h"
#include "targets/reference/wide.h"

namespace npuforge::reference::general {
namespace {

/// The values along an axis, line after line, for a fold that makes one result of each line.
class Lines {
 public:
  Lines(const ir::Node& node, int32_t axis)
      : source_{node.input().type},
        output_type_(node.output().type),
        length_(node.input().shape[axis]) {
    const ir::Shape& shape = node.input().shape;
    const std::vector<size_t> strides = row_major_strides(shape);
    for (int32_t other = 0; other < std::ssize(shape); ++other) {
      if (other != axis) source_.walk.append(shape[other], strides[other]);
    }
    source_.walk.append(length_, strides[axis]);
  }

  /// `fold(index, value, faults)` takes each value of a line in turn and gives the result so far.
  template <typename Wide>
  RangeKernel kernel(auto fold) const {
    return {source_.walk.count() / length_,
            [*this, fold](const Operands& operands, Range range) {
              for_each_chunk(range, [&](Range lines) { run<Wide>(operands, lines, fold); });
            },
            length_};
  }

 private:
  template <typename Wide>
  void run(const Operands& operands, Range lines, auto fold) const {
    Chunk<Wide> values;
    Chunk<Wide> results;
    size_t line = 0;
    size_t index = 0;
    for_each_chunk({lines.begin * length_, lines.end * length_}, [&](Range part) {
      source_.load(operands.inputs[0], part, values.data());
      for (size_t i = 0; i < part.size(); ++i) {
        results[line] = fold(index, values[i], *operands.faults);
        if (++index < length_) continue;
        index = 0;
        ++line;
      }
    });
    store(output_type_, results.data(), lines, operands.outputs[0]);
  }

  Source source_;
  ElementType output_type_;
  size_t length_;
};

RangeKernel sum_integers(const Lines& lines, numeric::IntegerRange range) {
  return lines.kernel<int64_t>(
      [range, sum = int64_t{0}](size_t index, int64_t value, runtime::Faults& faults) mutable {
        const bool wraps = __builtin_add_overflow(index == 0 ? 0 : sum, value, &sum);
        faults.undefined_unless(!wraps && range.contains(sum), "a sum overflows its type");
        return sum;
      });
}

}  // namespace

// Only sums tell integers from floats, so int64 values are compared by their first 53 bits.

RangeKernel make(const ir::Node& node, const ir::Reduce& reduce) {
  using enum ir::Reduce::Fold;
  const Lines lines(node, reduce.axis);
  const ElementType type = node.input().type;
  if (reduce.fold == kSum && !numeric::is_float(type))
    return sum_integers(lines, numeric::range_of(type));
  return lines.kernel<double>(
      [reduce, so_far = 0.0](size_t index, double value, auto& /*faults*/) mutable {
        if (reduce.fold == kSum) return so_far = (index == 0 ? 0 : so_far) + value;
        if (reduce.fold == kProduct) return so_far = (index == 0 ? 1 : so_far) * value;
        if (index == 0 || replaces(value, so_far, reduce.fold == kMinimum, reduce.ignore_nan))
          so_far = value;
        return so_far;
      });
}

RangeKernel make(const ir::Node& node, const ir::ArgMax& arg_max) {
  return Lines(node, arg_max.axis)
      .kernel<double>([ignore_nan = arg_max.ignore_nan, largest = 0.0, place = size_t{0}](
                          size_t index, double value, auto& /*faults*/) mutable {
        if (index == 0 || replaces(value, largest, false, ignore_nan)) {
          largest = value;
          place = index;
        }
        return static_cast<double>(place);
      });
}

}  // namespace npuforge::reference::general
