npuforge_library(vivante_hw
  SOURCES
    chip.cc coefficient_format.cc commands.cc descriptors.cc disassembler.cc field.cc
    huffman_format.cc
  DEPENDS npuforge::base)
