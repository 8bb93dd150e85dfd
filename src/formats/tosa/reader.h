#pragma once

#include "formats/tosa/module.h"

namespace npuforge::tosa {

/// Whether `bytes` begin as a .tosa file does.
bool is_tosa(base::ByteView bytes);

/// Refuses a file that is damaged or too old, or uses what only the 1.1 draft has. What is merely
/// illegal TOSA comes through. Constants share `file` unless memory holds them in another form.
Module read_module(const base::SharedBytes& file);

}  // namespace npuforge::tosa
