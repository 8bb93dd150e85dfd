#include "targets/vivante/hw/disassembler.h"

#include "base/error.h"
#include "targets/vivante/hw/commands.h"
#include "targets/vivante/hw/nn_descriptor.h"
#include "targets/vivante/hw/tp_descriptor.h"

namespace npuforge::vivante {
namespace {

using base::AddressSpace;

std::string format_value(const Field& field, int64_t value, const AddressSpace& memory) {
  if (field.name.ends_with("_ring_end")) return memory.name_of(value << kRingShift);
  if (field.kind != FieldKind::kAddress) return std::to_string(value);
  const bool shifted = field.name == "coefficient_address";
  return memory.name_of(value << (shifted ? NnDescriptor::kCoefficientAddressShift : 0));
}

std::string format_descriptor(const DescriptorFormat& format, uint64_t address,
                              const AddressSpace& memory) {
  const base::ByteView bytes = memory.bytes_at(address);
  if (bytes.size() < format.read_words * sizeof(uint32_t))
    return "          (no descriptor there)\n";
  std::string text;
  for (const Field& field : format.fields) {
    const int64_t value = read_field(field, bytes);
    if (value == field.usual) continue;
    text += fmt::format("          {} = {}\n", field.name, format_value(field, value, memory));
  }
  for (size_t word = 0; word < format.read_words; ++word) {
    if (const uint32_t bits = unknown_bits(format, bytes, word)) {
      text += fmt::format("          unknown bits of word {} = {:#x}\n", word, bits);
    }
  }
  return text;
}

}  // namespace

std::string disassemble(base::ByteView stream, const AddressSpace& memory) {
  std::string text;
  CommandReader reader(stream);
  while (const std::optional<StateWrite> write = reader.next()) {
    std::string name(name_of(write->state));
    if (name.empty()) name = fmt::format("state_{:04x}", static_cast<uint32_t>(write->state));
    text += fmt::format("  {:05x} {} = ", write->offset - sizeof(uint32_t), name);
    if (write->state != State::kStartNn && write->state != State::kStartTp) {
      text += fmt::format("{:#x}\n", write->value);
      continue;
    }
    const uint32_t address = write->value & ~kDescriptorTagMask;
    text += fmt::format("{}, tag {}\n", memory.name_of(address), write->value & kDescriptorTagMask);
    text += format_descriptor(
        write->state == State::kStartNn ? NnDescriptor::format() : TpDescriptor::format(), address,
        memory);
  }
  return text;
}

}  // namespace npuforge::vivante
