#include <fcntl.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <latch>

#include "base/arithmetic.h"
#include "base/bit_stream.h"
#include "base/descriptor.h"
#include "base/drafts.h"
#include "base/error.h"
#include "base/file.h"
#include "base/thread_pool.h"
#include "support/testing.h"

namespace npuforge::base {
namespace {

namespace fs = std::filesystem;
using test::rejects;

TEST(Errors, GatherTheirPlacesOnTheWayUp) {
  const auto nested = [] { within("a.bin", [] { within("word 3", [] { reject("is {}", 7); }); }); };
  EXPECT_THAT(nested, rejects("a.bin: word 3: is 7"));
}

TEST(Errors, PrintableKeepsOneLine) { EXPECT_EQ(printable("a\n\x1b[é"), "a\\x0a\\x1b[é"); }

TEST(Arithmetic, FitsDoesNotWrap) {
  EXPECT_TRUE(fits(4, 4, 8));
  EXPECT_FALSE(fits(4, 5, 8));
  EXPECT_FALSE(fits(4, UINT64_MAX - 1, 8));
}

TEST(ByteReader, ReportsWhatWasNeededAndWhatWasLeft) {
  const std::vector<uint8_t> bytes{0x34, 0x12, 9};
  ByteReader reader(bytes);
  EXPECT_EQ(reader.read<uint16_t>("magic"), 0x1234);
  EXPECT_THAT([&] { reader.read<uint32_t>("size"); },
              rejects("size needs 4 bytes at offset 2, but only 1"));
}

TEST(BitStream, FillsFromTheLowestBit) {
  BitWriter writer;
  writer.write(0b101, 3);
  writer.write(0, 0);
  writer.write(0x80000001, 32);
  const std::vector<uint8_t> bytes = std::move(writer).finish();
  EXPECT_THAT(bytes, testing::ElementsAre(0x0D, 0, 0, 0, 0x04));

  BitReader reader(bytes);
  EXPECT_EQ(reader.read(3), 0b101U);
  EXPECT_EQ(reader.read(32), 0x80000001U);
  EXPECT_THAT([&] { reader.read(6); }, rejects("ends early"));
}

TEST(Files, AFailedWriteKeepsTheEarlierContentAndLeavesNoDraft) {
  const test::ScratchFolder folder;
  const std::string path = folder.path("out.bin");
  write_file(path, {bytes_of(std::string("ear")), bytes_of(std::string("lier"))});

  rlimit normal{};
  getrlimit(RLIMIT_FSIZE, &normal);
  const rlimit full_disk{100, normal.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full_disk);
  EXPECT_THAT([&] { write_file(path, {std::vector<uint8_t>(1000)}); }, test::fails("cannot write"));
  setrlimit(RLIMIT_FSIZE, &normal);

  EXPECT_EQ(text_of(map_file(path).view()), "earlier");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path("")), {}), 1);
}

class Writing : public testing::Test {
 protected:
  std::string path(const std::string& name) const { return folder_.path(name); }
  void write(const std::string& name, std::string_view text) const {
    write_file(path(name), {bytes_of(text)});
  }
  std::string read(const std::string& name) const {
    return std::string(text_of(map_file(path(name)).view()));
  }
  size_t entries() const { return std::distance(fs::recursive_directory_iterator(path("")), {}); }

 private:
  test::ScratchFolder folder_;
};

TEST_F(Writing, GoesThroughLinksAndKeepsPermissions) {
  make_folder(path("store"));
  fs::create_symlink("store/second", path("first"));
  fs::create_symlink("real", path("store/second"));
  write("first", "earlier");
  fs::permissions(path("store/real"), fs::perms::owner_read | fs::perms::owner_write);
  const SharedBytes in_use = map_file(path("first"));
  write("first", "later");
  EXPECT_EQ(read("store/real"), "later");
  EXPECT_EQ(text_of(in_use.view()), "earlier");
  EXPECT_EQ(fs::status(path("first")).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(entries(), 4);

  fs::create_symlink("circle", path("circle"));
  EXPECT_THAT([&] { write("circle", ""); }, rejects("symbolic links"));
}

// As /dev/stdout is, after the shell's >>.
TEST_F(Writing, AppendsThroughALinkToAnOpenFile) {
  write("log", "earlier, ");
  const Descriptor log(open(path("log").c_str(), O_WRONLY | O_APPEND));
  fs::create_symlink(fmt::format("/proc/self/fd/{}", log.get()), path("stdout"));
  write("stdout", "later");
  EXPECT_EQ(read("log"), "earlier, later");
}

TEST_F(Writing, TakesTheLongestNameAndRefusesFolders) {
  write(std::string(255, 'n'), "long");
  EXPECT_THAT([&] { write("", ""); }, rejects("Is a directory"));
  EXPECT_THAT([&] { write_file_and_folder(path("new/"), {}); }, rejects("names a folder"));
  EXPECT_THAT([&] { write("absent/file", ""); }, rejects("absent/file: cannot write"));
  EXPECT_EQ(entries(), 1);
}

TEST_F(Writing, TakesMoreFilesThanMayBeOpenAndLeavesNoneUnlessPublished) {
  constexpr size_t kFiles = 400;
  rlimit normal{};
  getrlimit(RLIMIT_NOFILE, &normal);
  const rlimit few{kFiles - 50, normal.rlim_max};
  setrlimit(RLIMIT_NOFILE, &few);
  for (const bool publishes : {false, true}) {
    EXPECT_EQ(entries(), 0);
    Drafts drafts({.waits_for_disk = false});
    for (size_t i = 0; i < kFiles; ++i) {
      drafts.add(path(fmt::format("new/{}", i)), {bytes_of(std::string("file "))});
      drafts.append(bytes_of(std::to_string(i)));
    }
    if (publishes) drafts.publish();
  }
  setrlimit(RLIMIT_NOFILE, &normal);
  EXPECT_EQ(entries(), kFiles + 1);
  EXPECT_EQ(read("new/0") + read("new/399"), "file 0file 399");
}

TEST(Files, OnlyRegularFilesAreMapped) {
  const test::ScratchFolder folder;
  EXPECT_THAT([&] { map_file(folder.path("")); }, rejects("is a folder"));
  EXPECT_THAT([&] { map_file(folder.path("absent")); }, rejects("absent: cannot open"));
}

TEST(Files, ReleasedPagesKeepTheirContents) {
  const test::ScratchFolder folder;
  const std::vector<uint8_t> contents(100'000, 7);
  write_file(folder.path("weights"), {contents});
  for (const SharedBytes& bytes : {map_file(folder.path("weights")), SharedBytes(contents)}) {
    release_pages(bytes.share(bytes.view().subspan(10'001, 50'000)));
    EXPECT_TRUE(std::ranges::equal(bytes.view(), contents));
  }
}

TEST(ThreadPool, KeepsAWorkerOffOneProcessorAndLeavesTheCallerFree) {
  const int processors = available_processors();
  if (processors < 2) GTEST_SKIP() << "there is one processor";
  ThreadPool pool(2);
  std::array<int, 2> allowed{};
  std::latch both_started(2);
  pool.parallel_for(2, [&](size_t /*task*/, int worker) {
    both_started.arrive_and_wait();
    allowed.at(worker) = available_processors();
  });
  EXPECT_THAT(allowed, testing::ElementsAre(processors, processors - 1));
}

TEST(ThreadPool, RunsEachTaskOnceAndNeverSharesAWorker) {
  ThreadPool pool(4);
  std::vector<std::atomic<int>> busy(4);
  std::atomic<int> clashes = 0;
  for (size_t loop = 0; loop < 3000; ++loop) {
    std::vector<int> runs(loop % 23);
    pool.parallel_for(runs.size(), [&](size_t task, int worker) {
      clashes += busy.at(worker)++;
      ++runs.at(task);
      --busy.at(worker);
    });
    ASSERT_THAT(runs, testing::Each(1));
  }
  EXPECT_EQ(clashes, 0);
}

}  // namespace
}  // namespace npuforge::base
