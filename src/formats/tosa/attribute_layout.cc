#include "formats/tosa/attribute_layout.h"

#include "formats/tosa/fields.h"
#include "formats/tosa/names.h"

namespace npuforge::tosa {
namespace {

template <auto... kMembers>
constexpr AttributeField kLayout[] = {kMembers...};

void read(const Fields& table, Slot slot, bool& value) { value = table.flag(slot); }
void read(const Fields& table, Slot slot, std::string& value) { value = table.text(slot); }

void read(const Fields& table, Slot slot, std::optional<ElementType>& value) {
  value = type_numbered(table.number<uint32_t>(slot));
}

template <typename T>
void read(const Fields& table, Slot slot, std::vector<T>& values) {
  values = table.numbers<T>(slot);
}

template <typename NumberOrEnum>
void read(const Fields& table, Slot slot, NumberOrEnum& value) {
  value = table.number(slot, NumberOrEnum{});
}

}  // namespace

std::span<const AttributeField> attribute_layout(Op op) {
  using A = Attributes;
  using enum Op;
  switch (op) {
    case kArgmax:
    case kReduceMax:
    case kReduceMin:
      return kLayout<&A::axis, &A::nan_mode>;
    case kReduceAll:
    case kReduceAny:
    case kReduceProduct:
    case kReduceSum:
    case kConcat:
    case kReverse:
      return kLayout<&A::axis>;
    case kAvgPool2d:
      return kLayout<&A::kernel, &A::stride, &A::pad, &A::acc_type>;
    case kMaxPool2d:
      return kLayout<&A::kernel, &A::stride, &A::pad, &A::nan_mode>;
    case kConv2d:
    case kConv3d:
    case kDepthwiseConv2d:
      return kLayout<&A::pad, &A::stride, &A::dilation, &A::local_bound, &A::acc_type>;
    case kTransposeConv2d:
      return kLayout<&A::pad, &A::stride, &A::local_bound, &A::acc_type>;
    case kFft2d:
      return kLayout<&A::inverse, &A::local_bound>;
    case kRfft2d:
      return kLayout<&A::local_bound>;
    case kClamp:
      return kLayout<&A::min_val, &A::max_val, &A::nan_mode>;
    case kMaximum:
    case kMinimum:
      return kLayout<&A::nan_mode>;
    case kArithmeticRightShift:
      return kLayout<&A::round>;
    case kTranspose:
      return kLayout<&A::perms>;
    case kResize:
      return kLayout<&A::mode>;
    case kRescale:
      return kLayout<&A::scale32, &A::rounding_mode, &A::per_channel, &A::input_unsigned,
                     &A::output_unsigned>;
    case kCustom:
      return kLayout<&A::operator_name, &A::domain_name, &A::implementation_attrs>;
    case kCondIf:
    case kWhileLoop:
      return kLayout<&A::first_graph, &A::second_graph>;
    default:
      return {};
  }
}

Attributes read_attributes(Op op, const Fields& table) {
  Attributes attributes;
  size_t id = 0;
  for (const AttributeField& field : attribute_layout(op))
    std::visit([&](auto member) { read(table, slot_of(id++), attributes.*member); }, field);
  return attributes;
}

}  // namespace npuforge::tosa
