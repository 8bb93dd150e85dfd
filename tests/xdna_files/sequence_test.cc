#include "targets/xdna/vendor/sequence.h"

#include <fmt/core.h>

#include "commands.h"
#include "targets/xdna/vendor/transaction.h"

namespace npuforge::xdna {
namespace {

using test::rejects;
using testing::ElementsAre;

constexpr size_t kSeqHeaderWords = 17;

const CommandList kSeqCommands{
    {Write{{{0, 2}, 0x2C00}, 3}},
    {WriteHostDescriptor{
        .descriptor = 1, .argument = 2, .words = {64, 0x100, 0, 0, 0, 0, 0, 1 << 25}}},
    {WaitForToken{}}};

const CommandList kTransactionCommands{{Write{{{1, 2}, 0x400}, 7}},
                                       {BlockWrite{{{0, 0}, 0x1D000}, {1, 2, 3}}},
                                       {MaskedWrite{{{0, 0}, 0x1D200}, 0xF00, 0x1F00}},
                                       {Poll{{{2, 1}, 0xC0000}, 1, 0x3F}},
                                       {PatchAddress{{{0, 0}, 0x1D004}, 2, 0x1'00000004}},
                                       {WaitForToken{{3, 0}, Direction::kMm2s, 1}}};

Words read(std::string_view text) { return read_sequence_words(base::bytes_of(text)); }

Words body_of(const Words& words) { return {words.begin() + kSeqHeaderWords, words.end()}; }

TEST(Seq, EncodesTheVectorsOfMlirAie) {
  EXPECT_THAT(body_of(encode_seq({{Write{{{3, 4}, 0xABC00DEF}, 0x42}}})),
              ElementsAre(0x02030400, 0xABC00DEF, 0x42));
  EXPECT_THAT(body_of(encode_seq({{WaitForToken{{3, 4}, Direction::kMm2s, 5, 1, 2}}})),
              ElementsAre(0x03030401, 0x05010200));
}

TEST(Seq, DecodesWhatItEncodes) {
  EXPECT_EQ(operations_of(decode_sequence(encode_seq(kSeqCommands))), operations_of(kSeqCommands));
  EXPECT_THAT([] { encode_seq(kTransactionCommands); }, rejects("write a transaction"));
}

TEST(Seq, IsReadHoweverItWasSaved) {
  const Words words = encode_seq(kSeqCommands);
  std::string windows = "\xEF\xBB\xBF";
  std::string utf16 = "\xFF\xFE";
  for (const uint32_t word : words) windows += fmt::format("0x{:x} \r\n\r\n", word);
  for (const char character : format_sequence_words(words)) utf16 += {character, '\0'};
  const std::string binary(base::text_of(base::bytes_of(words)));
  for (const std::string& file : {format_sequence_words(words), windows, utf16, binary}) {
    EXPECT_TRUE(is_sequence(base::bytes_of(file)));
    EXPECT_EQ(read(file), words);
  }
}

TEST(Seq, IsToldFromOtherFiles) {
  for (const std::string_view file :
       {std::string_view(), std::string_view("11\n12\n"), std::string_view("\x1C\0\0\0TFL3", 8),
        std::string_view("{}")})
    EXPECT_FALSE(is_sequence(base::bytes_of(file))) << file;
}

TEST(Seq, ErrorsNameTheLineOrTheWord) {
  EXPECT_THAT([] { read(" \n"); }, rejects("the sequence is empty"));
  EXPECT_THAT([] { read("1\n2000200\nO0002C00\n"); }, rejects("line 3: 'O0002C00' is not"));
  EXPECT_THAT([] { read("1\n100000000\n"); }, rejects("line 2"));
  EXPECT_THAT([] { read("02000200\n"); }, rejects("word 0 is 02000200"));
  EXPECT_THAT([] { decode_sequence(read("11 0")); }, rejects("the header has 17 words"));
  EXPECT_THAT([] { decode_sequence(read("1 2000200 0")); }, rejects("word 1: truncated"));
  EXPECT_THAT([] { decode_sequence(read("1 FF000000")); }, rejects("word 1: FF000000 starts no"));
}

TEST(Seq, HasALimit) {
  const Words words(kMaxSequenceWords + 1, 1);
  EXPECT_THAT([&] { read_sequence_words(base::bytes_of(words)); }, rejects("limit of 4194304"));
}

TEST(Transaction, DecodesWhatItEncodesInBothVersions) {
  for (const int major : {0, 1}) {
    const Words words = encode_transaction({{major, 1 - major}, kTransactionCommands});
    const Transaction transaction = decode_transaction(words);
    EXPECT_EQ(transaction.header.major, major);
    EXPECT_EQ(operations_of(transaction.commands), operations_of(kTransactionCommands));
    EXPECT_EQ(words[value_word_of(words, transaction.commands[0])], 7U);
    EXPECT_EQ(read(format_sequence_words(words)), words);
  }
}

TEST(Transaction, EncodesTheVectorsOfMlirAie) {
  const DescriptorWords descriptor = pack(TileKind::kMemory, {.address = 2,
                                                              .length = 1,
                                                              .step = {6, 8, 10, 1},
                                                              .wrap = {6, 8},
                                                              .iteration_step = 13,
                                                              .iteration_wrap = 14,
                                                              .iteration_current = 11,
                                                              .acquire_enable = 1,
                                                              .acquire_id = 1,
                                                              .acquire_value = 2,
                                                              .release_id = 3,
                                                              .release_value = 4,
                                                              .valid = 1,
                                                              .use_next = 1,
                                                              .next = 5});
  const CommandList commands{{BlockWrite{{{3, 1}, kMemoryLayout.descriptors.at(6)},
                                         {descriptor.begin(), descriptor.end()}}},
                             {Write{{{3, 4}, 0xDEF}, 0x42}},
                             {WaitForToken{{3, 4}, Direction::kMm2s, 5, 1, 2}}};
  const std::string block = " 1 580002 C0005 100007 9 0 59A000C 84038201 ";
  const std::string wait = " 80 10 30401 5010200";
  EXPECT_EQ(encode_transaction({{0, 1}, commands}),
            read("6030100 104 3 68  1 0 61A00C0 30" + block + "0 0 6400DEF 0 42 18" + wait));
  EXPECT_EQ(encode_transaction({{1, 0}, commands}),
            read("6030001 104 3 58  1 61A00C0 2C" + block + "0 6400DEF 42" + wait));
}

TEST(Transaction, IgnoresThePaddingOfACompactPatch) {
  const std::vector<Operation> expected{PatchAddress{{{0, 0}, 0x1D004}, 2, 0x40}};
  EXPECT_EQ(operations_of(decode_sequence(read("6030001 104 1 28  81 18 1D004 CCCCCC02 40 0"))),
            expected);
}

TEST(Transaction, SpellsAHostDescriptorAsABlockAndAPatch) {
  const DescriptorWords& words = std::get<WriteHostDescriptor>(kSeqCommands[1].operation).words;
  const std::vector<Operation> expected{BlockWrite{{{0, 0}, 0x1D020}, {words.begin(), words.end()}},
                                        PatchAddress{{{0, 0}, 0x1D024}, 2, 0x100}};
  EXPECT_EQ(operations_of(decode_sequence(encode_transaction({{}, {kSeqCommands[1]}}))), expected);
}

TEST(Transaction, ErrorsSayWhatDisagrees) {
  const auto decode_with = [](size_t index, uint32_t value) {
    return [=] {
      Words words = encode_transaction({{}, kTransactionCommands});
      words[index] = value;
      decode_transaction(words);
    };
  };
  EXPECT_THAT(decode_with(2, 9), rejects("says 9 commands, but there are 6"));
  EXPECT_THAT(decode_with(3, 4096), rejects("says 4096 bytes, but there are 188"));
  EXPECT_THAT(decode_with(4, 0x55), rejects("word 4: opcode 0x55 is unknown"));
  EXPECT_THAT(decode_with(9, 0), rejects("word 4: damaged: opcode 0x0 takes whole words"));
  EXPECT_THAT(decode_with(7, 1), rejects("outside the array"));
}

TEST(Sequences, SurviveDamage) {
  const auto read_and_print = [](const std::vector<uint8_t>& file) {
    for (const Command& command : decode_sequence(read_sequence_words(file)))
      to_string(command.operation);
  };
  const std::string text = format_sequence_words(encode_seq(kSeqCommands));
  expect_to_survive_damage({text.begin(), text.end()}, read_and_print);
  for (const Words& words :
       {encode_seq(kSeqCommands), encode_transaction({{}, kTransactionCommands}),
        encode_transaction({{1, 0}, kTransactionCommands})})
    expect_to_survive_damage(base::values_of<uint8_t>(base::bytes_of(words)), read_and_print);
}

}  // namespace
}  // namespace npuforge::xdna
