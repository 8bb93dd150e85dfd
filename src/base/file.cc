#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>

#include "base/error.h"
#include "base/mapping.h"
#include "base/red_zone.h"

namespace npuforge::base {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }

 private:
  int number_;
};

bool write_parts(int file, std::initializer_list<ByteView> parts) {
  for (ByteView part : parts) {
    while (!part.empty()) {
      const ssize_t written = write(file, part.data(), part.size());
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) part = part.subspan(written);
    }
  }
  return true;
}

void replace_file(const std::string& path, std::initializer_list<ByteView> parts, bool durably) {
  // Renaming over /dev/null or a pipe would replace the node itself.
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (file.get() < 0) reject("{}: cannot write: {}", path, describe_errno(errno));
    if (!write_parts(file.get(), parts)) fail("{}: cannot write: {}", path, describe_errno(errno));
    return;
  }

  const std::string draft = fmt::format("{}.{:08x}.part", path, std::random_device()());
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.get() < 0) reject("{}: cannot write: {}", path, describe_errno(errno));
  if (!write_parts(file.get(), parts) || (durably && fsync(file.get()) != 0) ||
      rename(draft.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    unlink(draft.c_str());
    fail("{}: cannot write: {}", path, describe_errno(cause));
  }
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
