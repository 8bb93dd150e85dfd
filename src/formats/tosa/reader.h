#pragma once

#include "formats/tosa/module.h"

namespace npuforge::tosa {

/// Whether `bytes` begin as a .tosa file does.
bool is_tosa(base::ByteView bytes);

/// Refuses a file that is damaged or too old, or uses what only the 1.1 draft has. What is merely
/// illegal TOSA comes through. Constants share `file` unless memory holds them in another form.
/// Versions from 0.80 on are rewritten in the form of 1.0.
Module read_module(const base::SharedBytes& file);

/// The .tosa file for a graph in the JSON form that flatc prints, by the schema that it was printed
/// with.
base::SharedBytes file_of_json(std::string_view text, const std::string& schema_path);

}  // namespace npuforge::tosa
