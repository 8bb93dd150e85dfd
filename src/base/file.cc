#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/descriptor.h"
#include "base/drafts.h"
#include "base/error.h"
#include "base/mapping.h"
#include "base/red_zone.h"

namespace npuforge::base {
namespace {

void replace_file(const std::string& path, std::initializer_list<ByteView> parts, bool durably) {
  Drafts drafts({.makes_folders = false, .waits_for_disk = durably});
  drafts.add(path, parts);
  drafts.publish();
}

struct UnmapFile {
  size_t size;
  void operator()(void* pages) const {
    close_red_zone(static_cast<const uint8_t*>(pages) + size);
    munmap(pages, size + kRedZoneBytes);
  }
};

}  // namespace

SharedBytes map_file(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) {
    reject("{}: cannot open: {}", path, describe_errno(errno));
  }
  if (S_ISDIR(status.st_mode)) reject("{}: this is a folder, not a file", path);
  if (!S_ISREG(status.st_mode)) reject("{}: not a regular file; save its content to one", path);
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};

  void* pages = mmap(nullptr, size + kRedZoneBytes, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (pages == MAP_FAILED) fail("{}: cannot map: {}", path, describe_errno(errno));
  open_red_zone(static_cast<const uint8_t*>(pages) + size);
  return {std::shared_ptr<void>(pages, UnmapFile{size}),
          ByteView(static_cast<const uint8_t*>(pages), size)};
}

bool is_mapped(const SharedBytes& bytes) { return std::get_deleter<UnmapFile>(bytes.owner()); }

void release_pages(const SharedBytes& bytes) {
  if (!is_mapped(bytes)) return;
  const size_t before = reinterpret_cast<uintptr_t>(bytes.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<uint8_t*>(bytes.data()) - before, before + bytes.size(), MADV_DONTNEED);
}

void write_file(const std::string& path, std::initializer_list<ByteView> parts) {
  replace_file(path, parts, true);
}

void write_file_without_waiting(const std::string& path, std::initializer_list<ByteView> parts) {
  replace_file(path, parts, false);
}

void make_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) reject("{}: cannot make this folder: {}", path, error.message());
}

}  // namespace npuforge::base
