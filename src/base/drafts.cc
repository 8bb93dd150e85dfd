#include "base/drafts.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <optional>
#include <random>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/file.h"

namespace npuforge::base {
namespace {

namespace fs = std::filesystem;

/// A nameless file lives by its descriptor, and a process has 1,024 of those by default.
constexpr size_t kMostNameless = 256;
/// Linux follows no more.
constexpr int kMostLinks = 40;

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// What `path` leads to, which need not exist. Nothing for a link such as /dev/stdout, which stands
/// for a file that is open already and not for its name.
std::optional<fs::path> follow_links(fs::path path) {
  std::error_code error;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    if (fs::canonical(folder_of(path), error).native().starts_with("/proc/")) return std::nullopt;
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

/// The nearest that exists, and so is on the file system of those that are still to be made.
fs::path existing_folder_of(const fs::path& path) {
  fs::path folder = folder_of(path);
  for (std::error_code error; !fs::exists(folder, error) && folder != folder_of(folder);)
    folder = folder_of(folder);
  return folder;
}

}  // namespace

class Drafts::Draft {
 public:
  explicit Draft(std::string name) : name_(std::move(name)) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (!hidden_.empty()) unlink(hidden_.c_str());
  }

  void open(const std::string& path, Options options) {
    struct stat earlier {};
    const bool exists = stat(path.c_str(), &earlier) == 0;
    if (!exists && (errno != ENOENT || path.empty())) refuse();
    const std::optional<fs::path> destination = follow_links(path);
    if (!destination || (exists && !S_ISREG(earlier.st_mode))) {
      file_.reset(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
      if (file_.get() < 0) refuse();
      return;
    }
    if (!destination->has_filename()) reject("{}: this names a folder, not a file", name_);
    destination_ = *destination;
    folder_ = options.makes_folders ? existing_folder_of(destination_) : folder_of(destination_);
    // Only through /proc can a nameless file get a name.
    if (access("/proc/self/fd", F_OK) == 0)
      file_.reset(::open(folder_.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
    if (file_.get() < 0) {
      const fs::path hidden = hidden_name();
      file_.reset(::open(hidden.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
      if (file_.get() < 0) refuse();
      hidden_ = hidden;
    }
    // This fails on file systems that have no permissions.
    if (exists) fchmod(file_.get(), earlier.st_mode & ACCESSPERMS);
  }

  void write(ByteView bytes) {
    while (!bytes.empty()) {
      const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
      check(written >= 0 || errno == EINTR);
      if (written > 0) bytes = bytes.subspan(written);
    }
  }

  void wait_for_disk() {
    if (!is_stream() && file_.get() >= 0) check(fsync(file_.get()) == 0);
  }

  /// Leaves it under a hidden name.
  void close() {
    if (!is_stream() && hidden_.empty()) {
      const fs::path hidden = hidden_name();
      const std::string nameless = fmt::format("/proc/self/fd/{}", file_.get());
      check(linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, hidden.c_str(), AT_SYMLINK_FOLLOW) == 0);
      hidden_ = hidden;
    }
    check(file_.reset());
  }

  void make_its_folder() const {
    if (!is_stream()) make_folder(folder_of(destination_));
  }

  void take_its_place() {
    if (!is_stream()) check(rename(hidden_.c_str(), destination_.c_str()) == 0);
    hidden_.clear();
  }

 private:
  bool is_stream() const { return destination_.empty(); }

  /// Not made of the file's own name, which may be as long as a name can be.
  fs::path hidden_name() const {
    return folder_ / fmt::format(".npuforge.{:08x}.part", std::random_device()());
  }

  void check(bool succeeded) const {
    if (!succeeded) fail("{}: cannot write: {}", name_, describe_errno(errno));
  }

  /// For a file that cannot be opened, which is its path's fault unless the disk is full.
  [[noreturn]] void refuse() const {
    check(errno != ENOSPC && errno != EDQUOT);
    reject("{}: cannot write: {}", name_, describe_errno(errno));
  }

  std::string name_;
  fs::path destination_;
  fs::path folder_;  ///< where it lies until then
  fs::path hidden_;  ///< empty while it has no name
  Descriptor file_;
};

Drafts::Drafts() = default;
Drafts::Drafts(Options options) : options_(options) {}
Drafts::~Drafts() = default;

void Drafts::add(const std::string& path, std::initializer_list<ByteView> parts,
                 const std::string& name) {
  if (drafts_.size() > kMostNameless) {
    if (options_.waits_for_disk) drafts_.back()->wait_for_disk();
    drafts_.back()->close();
  }
  auto draft = std::make_unique<Draft>(name.empty() ? path : name);
  draft->open(path, options_);
  for (const ByteView part : parts) draft->write(part);
  drafts_.push_back(std::move(draft));
}

void Drafts::append(ByteView bytes) { drafts_.back()->write(bytes); }

void Drafts::publish() {
  // All that is slow, or needs room on the disk, comes before the first file is replaced.
  if (options_.waits_for_disk) {
    for (const auto& draft : drafts_) draft->wait_for_disk();
  }
  for (const auto& draft : drafts_) draft->close();
  for (const auto& draft : drafts_) draft->make_its_folder();
  for (const auto& draft : drafts_) draft->take_its_place();
  drafts_.clear();
}

void write_file_and_folder(const std::string& path, std::initializer_list<ByteView> parts) {
  Drafts drafts;
  drafts.add(path, parts);
  drafts.publish();
}

}  // namespace npuforge::base
