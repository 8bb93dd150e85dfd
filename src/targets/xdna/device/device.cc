#include "targets/xdna/device/device.h"

namespace npuforge::xdna {

DeviceBuffer::~DeviceBuffer() = default;
Device::~Device() = default;

}  // namespace npuforge::xdna
