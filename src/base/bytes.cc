#include "base/bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/red_zone.h"

namespace npuforge::base {

SharedBytes::SharedBytes(std::vector<uint8_t> bytes) {
  auto owner = std::make_shared<const std::vector<uint8_t>>(std::move(bytes));
  view_ = *owner;
  owner_ = std::move(owner);
}

SharedBytes SharedBytes::copy_of(ByteView bytes) {
  return SharedBytes(std::vector<uint8_t>(bytes.begin(), bytes.end()));
}

PageBuffer::PageBuffer(size_t size) {
  if (size == 0) return;
  // Touching a huge page for the first time costs a fifth of touching the small ones that it
  // replaces, which matters to a process that runs a model once. It must be aligned to its size.
  constexpr size_t kHugePage = 2 << 20;
  const size_t slack = size >= kHugePage && size <= PTRDIFF_MAX ? kHugePage : 0;
  const size_t length = size <= PTRDIFF_MAX ? size + kRedZoneBytes : size;
  void* mapped =
      mmap(nullptr, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) fail("cannot allocate {} bytes: {}", size, describe_errno(errno));
  auto* pages = static_cast<uint8_t*>(mapped);
  if (slack != 0) {
    const size_t before = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
    pages += before;
    if (before != 0) munmap(mapped, before);
    munmap(pages + round_up(length, sysconf(_SC_PAGESIZE)), slack - before);
    madvise(pages, size, MADV_HUGEPAGE);
  }
  open_red_zone(pages + size);
  pages_ = {pages, Unmap{size}};
}

void PageBuffer::Unmap::operator()(uint8_t* pages) const {
  close_red_zone(pages + size);
  munmap(pages, size + kRedZoneBytes);
}

ByteView ByteReader::take(uint64_t size, std::string_view what) {
  if (size > remaining()) {
    reject("truncated: {} needs {} bytes at offset {}, but only {} are left", what, size, position_,
           remaining());
  }
  const ByteView piece = bytes_.subspan(position_, size);
  position_ += size;
  return piece;
}

}  // namespace npuforge::base
