npuforge_library(tosa
  SOURCES attribute_layout.cc fields.cc names.cc packing.cc reader.cc
  DEPENDS npuforge::numeric)
npuforge_schema(tosa tosa.fbs)
