// AMD's applications against what another parser found in them. tests/test_app_run.py runs them.
#include "targets/xdna/cores/prebuilt.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/file.h"
#include "support/testing.h"
#include "targets/xdna/sim/routes.h"
#include "targets/xdna/vendor/overlay.h"
#include "targets/xdna/vendor/pdi.h"

namespace npuforge::xdna {
namespace {

using Json = nlohmann::json;

class Prebuilt : public test::SharedDataTest, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    SharedDataTest::SetUp();
    if (IsSkipped()) return;
    const char* riallto = std::getenv("RIALLTO_DIR");  // NOLINT(concurrency-mt-unsafe)
    if (riallto == nullptr) GTEST_SKIP() << "RIALLTO_DIR names no copy of AMDResearch/Riallto";
    const std::string name = GetParam();
    overlay = read_overlay(read_xclbin(base::map_file(
        std::string(riallto) + "/npu/lib/applications/binaries/" + name + ".xclbin")));
    expected = Json::parse(
        base::text_of(base::map_file(test::shared_path("xdna/expected/" + name + ".json")).view()));
  }

  Overlay overlay;
  Json expected;
};

TEST_P(Prebuilt, HasTheExpectedRoutesAndInitialLocks) {
  Partition partition(overlay.columns);
  for (const Command& command : configuration_of_pdi(overlay.pdi.view()))
    partition.apply(command.operation, [](Tile, const Location&, uint32_t) {});

  Json locks, routes;
  for (int row = 0; row < kRows; ++row) {
    const Tile tile{0, row};
    Json& of_tile = locks[std::to_string(row)] = Json::object();
    for (const Lock& lock : partition.at(tile).locks)
      if (lock.value != 0) of_tile[std::to_string(lock.index)] = lock.value;
    for (int channel = 0; channel < layout_of(tile.kind()).mm2s.count; ++channel) {
      const Route route = trace_route(partition, {tile, Direction::kMm2s, channel});
      std::set<std::pair<int, int>> sinks;
      for (const Route::Sink& sink : route.sinks)
        sinks.emplace(sink.channel.tile.row, sink.channel.number);
      if (!sinks.empty()) routes.push_back({{"mm2s", {row, channel}}, {"s2mm", sinks}});
    }
  }
  EXPECT_EQ(locks, expected["initial_locks"]);
  EXPECT_EQ(routes, expected["routes"]);
}

/// Appends a lock operation or a call's addresses for each step of `passes` passes.
void unroll(const std::vector<CoreStep>& steps, size_t passes, Json& trace) {
  for (size_t pass = 0; pass < passes; ++pass) {
    for (const CoreStep& step : steps) {
      if (const auto* acquire = std::get_if<AcquireStep>(&step))
        trace.push_back({"acq", acquire->lock, acquire->value});
      if (const auto* release = std::get_if<ReleaseStep>(&step))
        trace.push_back({"rel", release->lock, release->value});
      if (const auto* repeat = std::get_if<RepeatStep>(&step))
        unroll(repeat->steps, repeat->count, trace);
      if (const auto* call = std::get_if<CallStep>(&step)) {
        trace.push_back(Json::array());
        for (const BufferRing& ring : call->buffers)
          trace.back().push_back(ring.addresses[pass % ring.addresses.size()]);
      }
    }
  }
}

/// The expected steps in that form. The filter's fifth pointer is not a buffer.
Json trace_of(const Json& steps) {
  Json trace;
  for (const Json& step : steps) {
    trace.push_back(step[0] == "call" ? Json::array() : step);
    for (size_t index = 0; step[0] == "call" && index < std::min<size_t>(step[3].size(), 4);
         ++index)
      trace.back().push_back(std::stoul(step[3][index].get<std::string>(), nullptr, 16));
  }
  return trace;
}

TEST_P(Prebuilt, IsBoundToTheLocksAndBuffersOfItsPrograms) {
  const CoreBinding binding = prebuilt_binding(to_string(overlay.uuid)).value_or(CoreBinding{});
  EXPECT_EQ(read_binding(write_binding(binding)), binding);
  ASSERT_EQ(binding.cores.size(), expected["cores"].size());
  for (const BoundCore& core : binding.cores) {
    const Json& program = expected["cores"][std::to_string(core.row)];
    const bool is_loop = program.contains("loop");
    Json ours;
    unroll(core.loop, is_loop ? program["loop"].size() : 2, ours);
    for (const auto& [part, steps] : program.items()) {
      const Json theirs = trace_of(steps);
      const auto found = std::search(ours.begin(), ours.end(), theirs.begin(), theirs.end());
      EXPECT_TRUE(part == "frame_end_and_next_start" ? found != ours.end() : found == ours.begin())
          << "row " << core.row << ", " << part;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Riallto, Prebuilt,
                         testing::Values("color_detect_720p", "color_detect_1080p",
                                         "color_threshold_v1_720p", "color_threshold_v1_1080p",
                                         "color_threshold_v2_720p", "denoise_data_parallel_720p",
                                         "denoise_data_parallel_1080p",
                                         "denoise_task_parallel_720p", "edge_detect_720p"),
                         [](const auto& which) { return which.param; });

}  // namespace
}  // namespace npuforge::xdna
