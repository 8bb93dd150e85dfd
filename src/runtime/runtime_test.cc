#include <flatbuffers/flatbuffers.h>
#include <xxhash.h>

#include "base/file.h"
#include "formats/tflite/importer.h"
#include "graphs/execution.h"
#include "runtime/address_allocator.h"
#include "runtime/npuf.h"
#include "support/testing.h"

namespace npuforge::runtime {
namespace {

using test::rejects;

ir::Graph digits() {
  return tflite::import_model(base::map_file(test::source_path("examples/digits/digits.tflite")));
}

/// Buffers: 0 the host's arena, 1 on the device, 2 commands.
Program with_a_device_job() {
  Program program = compiler::compile(digits(), "cpu", nullptr);
  program.buffers.push_back({"data", Memory::kDevice, 256});
  program.buffers.push_back(
      {"cmd", Memory::kHost, 8, base::SharedBytes(std::vector<uint8_t>(8, 0xFF))});
  program.relocations.push_back({{2, 4}, {1, 64}, 6, 2, 26});
  program.steps.push_back({DeviceJob{2, {}, {1}}});
  return program;
}

TEST(Program, ARelocationKeepsTheBitsAroundItsField) {
  const Program program = with_a_device_job();
  std::vector<uint8_t> bytes(8);
  load_buffer(program.buffers[2], program.relocations, std::vector<uint64_t>{0, 0x1000, 0}, bytes);
  EXPECT_THAT(base::values_of<uint32_t>(bytes), testing::ElementsAre(0xFFFFFFFF, 0xF0000107));
  EXPECT_THAT(
      [&] {
        load_buffer(program.buffers[2], program.relocations,
                    std::vector<uint64_t>{0, 0xFFFFFFC0, 0}, bytes);
      },
      rejects("does not fit its field"));
}

TEST(Program, TheVerifierNamesEachKindOfDamage) {
  const std::vector<std::pair<void (*)(Program&), std::string>> damages{
      {[](Program& p) { p.buffers[1].size = uint64_t{1} << 33; }, "more than the limit"},
      {[](Program& p) { p.buffers[2].size = 4; }, "of 4 bytes cannot hold 8"},
      {[](Program& p) { p.locations[0]->offset = UINT64_MAX; }, "lie outside"},
      {[](Program& p) { p.locations[0].reset(); }, "tensor 0 is stored nowhere"},
      {[](Program& p) { p.locations[3] = p.locations[0], p.buffers[0].size = 9999; },
       "step 0: its output overlaps"},
      {[](Program& p) { p.relocations[0].site.offset = 5; }, "relocation 0: 4 bytes at offset 5"},
      {[](Program& p) { p.relocations[0].target.buffer = 0; }, "in the wrong memory"},
      {[](Program& p) { p.relocations[0].low_bit = 7; }, "within a 32-bit word"},
      {[](Program& p) {
         p.steps.back().work = DeviceJob{2, {1}, {1}};
       },
       "lists a buffer twice"},
      {[](Program& p) { p.steps.back().work = DeviceJob{7}; }, "there is no buffer 7"},
      {[](Program& p) { p.steps.back().sources = {99}; }, "there is no operator 99"},
  };
  verify(with_a_device_job());
  for (const auto& [damage, message] : damages) {
    Program program = with_a_device_job();
    damage(program);
    EXPECT_THAT([&] { verify(program); }, rejects(message));
  }
}

std::vector<uint8_t> stored_bytes(const Program& program) {
  return base::values_of<uint8_t>(write_npuf(program).view());
}

TEST(Npuf, KeepsEverything) {
  const std::vector<uint8_t> file = stored_bytes(with_a_device_job());
  EXPECT_TRUE(stored_bytes(read_npuf(base::SharedBytes(file))) == file);

  const ir::Graph graph = digits();
  test::Random random(1);
  const test::Tensors inputs = test::random_inputs(graph, random);
  const Program stored = read_npuf(write_npuf(compiler::compile(graph, "cpu", nullptr)));
  EXPECT_EQ(test::run_program(stored, nullptr, inputs), test::run_reference(graph, inputs));
}

TEST(Npuf, DamageBehindAValidChecksumRunsOrIsRefused) {
  const std::vector<uint8_t> clean = stored_bytes(compiler::compile(digits(), "cpu", nullptr));
  int refused = 0;
  test::for_all_seeds(2000, [&](test::Random& random) {
    std::vector<uint8_t> file = clean;
    const auto payload = std::span(file).subspan(sizeof(NpufHeader));
    payload[random.between(0, std::ssize(payload) - 1)] ^= 1 << random.between(0, 7);
    base::store(&file[offsetof(NpufHeader, checksum)], XXH3_64bits(payload.data(), payload.size()));
    try {
      test::run_program(read_npuf(base::SharedBytes(std::move(file))), nullptr, {});
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), Error::Kind::kBadInput) << error.what();
      ++refused;
    }
  });
  EXPECT_GT(refused, 100);
}

TEST(Npuf, EntriesThatAreAllTheSameLongOneAreRefused) {
  constexpr flatbuffers::voffset_t kOperatorsSlot = 18;
  Program program{.target = "cpu", .operators = std::vector<SourceOperator>(2000)};
  program.operators[0].name.assign(100'000, 'x');
  std::vector<uint8_t> file = stored_bytes(program);
  const auto payload = std::span(file).subspan(sizeof(NpufHeader));
  auto& offsets = *flatbuffers::GetMutableRoot<flatbuffers::Table>(payload.data())
                       ->GetPointer<flatbuffers::Vector<uint32_t>*>(kOperatorsSlot);
  for (uint32_t i = 1; i < offsets.size(); ++i) offsets.Mutate(i, offsets[0] - 4 * i);
  base::store(&file[offsetof(NpufHeader, checksum)], XXH3_64bits(payload.data(), payload.size()));
  EXPECT_THAT([&] { read_npuf(base::SharedBytes(file)); }, rejects("the same parts so often"));
}

TEST(Session, TheRemainderOfTheLowestInt64ByMinusOneIsZero) {
  const ir::Tensor number{.type = ElementType::kInt64};
  const ir::Graph graph{{number, number, number},
                        {{"", ir::Elementwise{ir::Function::kRemainder}, {0, 1}, {2}}},
                        {0, 1},
                        {2}};
  const auto bytes = [](int64_t value) {
    return base::values_of<uint8_t>(base::bytes_of(std::array{value}));
  };
  EXPECT_EQ(test::run_reference(graph, {bytes(INT64_MIN), bytes(-1)}), test::Tensors{bytes(0)});
}

TEST(AddressAllocator, JoinsFreedRangesAndLeavesAGuardPage) {
  AddressAllocator addresses(0x1001);
  EXPECT_EQ(addresses.allocate(1), 0x2000U);
  EXPECT_EQ(addresses.allocate(4097), 0x4000U);
  EXPECT_EQ(addresses.allocate(1), 0x7000U);
  addresses.release(0x2000, 1);
  addresses.release(0x4000, 4097);
  EXPECT_EQ(addresses.allocate(0x4001), 0x9000U);
  EXPECT_EQ(addresses.allocate(0x4000), 0x2000U);
}

}  // namespace
}  // namespace npuforge::runtime
