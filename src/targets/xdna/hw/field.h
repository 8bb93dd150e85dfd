#pragma once

#include "base/bit_field.h"

namespace npuforge::xdna {

using Field = base::BitField;

}  // namespace npuforge::xdna
