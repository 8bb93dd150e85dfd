#include "llm/pack/pack.h"

#include <filesystem>

#include "base/file.h"
#include "support/testing.h"

namespace npuforge::llm {
namespace {

class TinyPacks : public test::SharedDataTest {
 protected:
  static std::string path(const std::string& name) {
    return test::shared_path("packs/tiny/" + name);
  }

  /// The weights of a tiny pack, with another configuration.
  Pack with_config(const std::string& name, std::string_view config) {
    std::filesystem::create_symlink(std::filesystem::absolute(path(name) + "/model.q4nx"),
                                    scratch_.path("model.q4nx"));
    base::write_file(scratch_.path("config.json"), {base::bytes_of(config)});
    return Pack(scratch_.path("model.q4nx"));
  }

 private:
  test::ScratchFolder scratch_;
};

TEST_F(TinyPacks, GiveMatricesTheirStoredSizesAndFormats) {
  const Matrix padded = Pack(path("qwen2")).matrix({Role::kDown, 1});
  EXPECT_EQ(std::tuple(padded.rows, padded.columns, padded.format),
            std::tuple(256, 512, TileFormat::kQ4Signed));
  const Matrix narrow = Pack(path("smollm2")).matrix({Role::kDown, 0});
  EXPECT_EQ(std::tuple(narrow.rows, narrow.columns, narrow.format),
            std::tuple(192, 288, TileFormat::kQ4Offset));
}

TEST_F(TinyPacks, TheTableScalesRopeWhereTheConfigurationDoesNot) {
  const Pack stated(path("llama3"));
  const Pack tabled = with_config("llama3", R"({"model_type": "llama", "num_attention_heads": 4,
      "rms_norm_eps": 1e-5, "rope_theta": 500000})");
  const std::vector<double>& expected = stated.geometry().rope.frequencies;
  ASSERT_EQ(tabled.geometry().rope.frequencies.size(), expected.size());
  for (size_t j = 0; j < expected.size(); ++j) {
    EXPECT_NEAR(tabled.geometry().rope.frequencies[j] / expected[j], 1, 0x1p-8) << j;
  }
}

TEST_F(TinyPacks, TheKeysOfTransformers5MeanTheSame) {
  const Pack old_keys(path("gemma3"));
  const Pack new_keys = with_config("gemma3", R"({"model_type": "gemma3", "text_config": {
      "query_pre_attn_scalar": 48, "rms_norm_eps": 1e-6, "sliding_window": 8,
      "layer_types": ["sliding_attention", "full_attention"], "rope_parameters": {
        "full_attention": {"rope_type": "linear", "factor": 8, "rope_theta": 1e6},
        "sliding_attention": {"rope_type": "default", "rope_theta": 1e4}}}})");
  const Geometry& geometry = new_keys.geometry();
  EXPECT_EQ(geometry.rope.frequencies, old_keys.geometry().rope.frequencies);
  EXPECT_EQ(geometry.local_rope.frequencies, old_keys.geometry().local_rope.frequencies);
  EXPECT_EQ(std::pair(geometry.layer_plans[0].window, geometry.layer_plans[1].window),
            std::pair(8L, 0L));
}

TEST_F(TinyPacks, AMissingKeyIsRefusedByName) {
  EXPECT_THAT([&] { with_config("qwen3", R"({"model_type": "qwen3", "rms_norm_eps": 1e-6})"); },
              test::rejects("config.json lacks rope_theta"));
}

}  // namespace
}  // namespace npuforge::llm
