npuforge_library(tosa
  SOURCES attribute_layout.cc builder.cc closure.cc fields.cc json_reader.cc names.cc old_module.cc
    old_numbers.cc old_shapes.cc old_values.cc packing.cc reader.cc version.cc writer.cc
  DEPENDS npuforge::numeric)
npuforge_schema(tosa tosa.fbs)
