// The tiles are stacked as on the chip, with a line of text for each port. Streams run in lanes on
// the right, and shared buffers on the left. Names are identifiers, so they need no escaping.
#include <fmt/format.h>

#include <algorithm>

#include "targets/xdna/compile/describe.h"

namespace npuforge::xdna {
namespace {

constexpr int kLine = 18;
constexpr int kPadding = 10;
constexpr int kLane = 18;
constexpr int kLetter = 8;
constexpr const char* kTileFills[] = {"#e8eaf0", "#e3f1e4", "#fdf0dc"};
constexpr const char* kIdleFill = "#fafafa";
constexpr const char* kLinkColours[] = {"#0072b2", "#d55e00", "#009e73", "#aa4499",
                                        "#997700", "#332288", "#cc3355", "#3399aa"};

struct TextLine {
  enum class Role : uint8_t { kHeading, kNode, kParameter, kInput, kOutput };

  Role role;
  std::string text;
  End port;
};

class Drawing {
 public:
  Drawing(const Graph& graph, const Layout& layout) : graph_(graph), layout_(layout) {
    for (int row = 0; row < kRows; ++row) {
      const Tile tile{0, row};
      lines_[row] = {{kHeading, fmt::format("{} {}", to_string(tile), name_of(tile.kind()))}};
    }
    for (const int node : graph.order()) add_node(node);
    for (const RoutedLink& link : layout.links) add_link(link);
  }

  std::string svg() {
    const auto shared =
        std::ranges::count_if(layout_.links, [](auto& link) { return !link.route; });
    size_t letters = graph_.name().size();
    for (const auto& lines : lines_)
      for (const TextLine& line : lines) letters = std::max(letters, line.text.size() + 2);
    left_ = kPadding + static_cast<int>(shared) * kLane;
    right_ = left_ + static_cast<int>(letters) * kLetter + 2 * kPadding;

    int top = kPadding + kLine;
    put_text(left_, top - kPadding, graph_.name(), "font-weight=\"bold\"");
    for (int row = kRows - 1; row >= 0; --row) top = put_tile(row, top) + kPadding;
    int left_lane = left_;
    int right_lane = right_;
    for (size_t index = 0; index < layout_.links.size(); ++index) {
      const RoutedLink& link = layout_.links[index];
      put_link(link, link.route ? right_lane += kLane : left_lane -= kLane,
               kLinkColours[index % std::size(kLinkColours)]);
    }
    return fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} "
        "{1}\" font-family=\"monospace\" font-size=\"13\">\n"
        "<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n{2}</svg>\n",
        right_lane + kPadding, top, body_);
  }

 private:
  using enum TextLine::Role;

  std::string port_text(const std::string& name, const ArraySpec& spec,
                        const std::vector<int>& fifos) const {
    return fmt::format("{} {} x{}", name, spec.to_string(), layout_.fifos[fifos[0]].offsets.size());
  }

  void add_node(int index) {
    const Node& node = graph_.nodes()[index];
    std::vector<TextLine>& lines = lines_[layout_.tiles.at(index).row];
    lines.push_back(
        {kNode, fmt::format("{}, {} turn{}", node.name, node.turns, node.turns == 1 ? "" : "s")});
    for (int port = 0; port < std::ssize(node.inputs); ++port) {
      const End end{index, port};
      lines.push_back(
          {kInput, port_text(node.input_name(port), node.inputs[port], layout_.input_fifos.at(end)),
           end});
    }
    for (int port = 0; port < std::ssize(node.outputs); ++port) {
      const End end{index, port};
      lines.push_back(
          {kOutput,
           port_text(node.output_name(port), node.outputs[port], layout_.output_fifos.at(end)),
           end});
    }
    for (size_t parameter = 0; parameter < node.parameters.size(); ++parameter) {
      const numeric::Scalar value = node.parameters[parameter];
      lines.push_back(
          {kParameter, fmt::format("{}: {} = {}", node.kernel.parameters[parameter].name,
                                   name_of(value.type()), value.to_string())});
    }
  }

  /// Adds its ports at the host, and says at each of its ports how the data get there.
  void add_link(const RoutedLink& link) {
    const auto label = [&](End end, Direction direction, int channel) {
      const TextLine::Role role = direction == Direction::kMm2s ? kOutput : kInput;
      std::vector<TextLine>& lines = lines_[layout_.tile_of(end).row];
      if (end.is_host())
        lines.push_back(
            {role, role == kOutput ? graph_.source_name(end) : graph_.sink_name(end), end});
      for (TextLine& line : lines)
        if (line.role == role && line.port == end)
          line.text +=
              link.route ? fmt::format(", {} {}", name_of(direction), channel) : ", shared";
    };
    label(link.source, Direction::kMm2s, link.route ? link.route->source_channel : 0);
    for (size_t index = 0; index < link.sinks.size(); ++index)
      label(link.sinks[index], Direction::kS2mm, link.route ? link.route->sink_channels[index] : 0);
  }

  void put_text(int x, int y, const std::string& text, std::string_view style) {
    body_ += fmt::format("<text x=\"{}\" y=\"{}\" {}>{}</text>\n", x, y + 4, style, text);
  }

  /// Returns its bottom.
  int put_tile(int row, int top) {
    const int height = static_cast<int>(lines_[row].size()) * kLine + kPadding;
    body_ += fmt::format(
        "<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" rx=\"6\" fill=\"{}\" "
        "stroke=\"#999\"/>\n",
        left_, top, right_ - left_, height,
        lines_[row].size() == 1 ? kIdleFill : kTileFills[static_cast<int>(Tile{0, row}.kind())]);
    int y = top + (kPadding + kLine) / 2;
    for (const TextLine& line : lines_[row]) {
      const bool is_port = line.role == kInput || line.role == kOutput;
      const int indent = is_port || line.role == kParameter ? 2 * kLetter : 0;
      const char* grey = is_port ? "" : "fill=\"#666\"";
      put_text(left_ + kPadding + indent, y, line.text,
               line.role == kNode ? "font-weight=\"bold\"" : grey);
      if (is_port) heights_[{line.role, line.port}] = y;
      y += kLine;
    }
    return top + height;
  }

  void put_link(const RoutedLink& link, int lane, const char* colour) {
    const int edge = link.route ? right_ : left_;
    const int arrow = link.route ? 8 : -8;
    const int start = heights_.at({kOutput, link.source});
    body_ += fmt::format("<g class=\"{}\" fill=\"{}\"><circle cx=\"{}\" cy=\"{}\" r=\"3\"/>\n",
                         link.route ? "stream" : "shared", colour, edge, start);
    for (const End sink : link.sinks) {
      const int end = heights_.at({kInput, sink});
      body_ += fmt::format(
          "<path d=\"M{0} {1}H{2}V{3}H{4}\" fill=\"none\" stroke=\"{5}\" stroke-width=\"2\"><title>"
          "{6} to {7}</title></path>\n<path d=\"M{0} {3}l{8} -4v8z\"/>\n",
          edge, start, lane, end, edge + arrow, colour, graph_.source_name(link.source),
          graph_.sink_name(sink), arrow);
    }
    body_ += "</g>\n";
  }

  const Graph& graph_;
  const Layout& layout_;
  std::vector<TextLine> lines_[kRows];
  std::map<std::pair<TextLine::Role, End>, int> heights_;
  int left_ = 0;
  int right_ = 0;
  std::string body_;
};

}  // namespace

std::string draw(const Graph& graph, const Layout& layout) { return Drawing(graph, layout).svg(); }

}  // namespace npuforge::xdna
