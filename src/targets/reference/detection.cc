#include <algorithm>
#include <cmath>

#include "ir/byte_tables.h"
#include "targets/reference/operators.h"

namespace npuforge::reference::real {
namespace {

float get(const uint8_t* values, size_t index) {
  return base::load<float>(values + index * sizeof(float));
}

struct Box {
  float top;
  float left;
  float bottom;
  float right;

  float area() const { return (bottom - top) * (right - left); }

  /// Intersection over union.
  float overlap(const Box& other) const {
    if (area() <= 0 || other.area() <= 0) return 0;
    const float shared = std::max(std::min(bottom, other.bottom) - std::max(top, other.top), 0.0F) *
                         std::max(std::min(right, other.right) - std::max(left, other.left), 0.0F);
    return shared / (area() + other.area() - shared);
  }
};

/// An anchor or a class. Among equal scores the lower index comes first.
struct Ranked {
  float score;
  int32_t index;

  bool comes_after(const Ranked& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }
};

/// Gives up its entries best first, and sorts no more of them than are taken.
class Ranking {
 public:
  explicit Ranking(size_t capacity) : entries_(capacity) {}

  /// Of the indices below `count`, those whose `score` is at least `min_score`.
  void fill(int32_t count, float min_score, const auto& score) {
    size_ = 0;
    for (int32_t index = 0; index < count; ++index) {
      entries_[size_] = {score(index), index};
      if (entries_[size_].score >= min_score) ++size_;
    }
    std::make_heap(entries_.data(), entries_.data() + size_, std::mem_fn(&Ranked::comes_after));
  }

  bool empty() const { return size_ == 0; }

  Ranked take() {
    std::pop_heap(entries_.data(), entries_.data() + size_, std::mem_fn(&Ranked::comes_after));
    return entries_[--size_];
  }

 private:
  std::vector<Ranked> entries_;
  size_t size_ = 0;
};

struct Detection {
  Box box;
  float score;
  int32_t index;  ///< of the anchor, or once that is settled of the class
};

class Detector {
 public:
  Detector(const ir::Node& node, const ir::DetectBoxes& detect)
      : detect_(detect),
        anchors_(node.input().shape[1]),
        offsets_per_anchor_(node.input().shape[2]),
        scores_per_anchor_(node.input(1).shape[2]),
        score_type_(node.input(1).type),
        anchor_ranking_(anchors_),
        class_ranking_(detect.classes) {
    kept_.reserve(detect.max_boxes);
    best_.reserve(detect.max_boxes + 1);
    if (score_type_ == ElementType::kFloat32) return;
    numeric::decode_to_float32(node.input(1).encoding(), ir::every_byte().data(), ir::kByteValues,
                               score_of_byte_.data());
  }

  void run(const Operands& operands) {
    operands_ = operands;
    for (size_t slot = 0; slot < static_cast<size_t>(detect_.slots()); ++slot) write(slot, {});
    const size_t count = detect_.boxes_per_class > 0 ? detect_each_class() : detect_any_class();
    base::store(operands.outputs[3], static_cast<float>(count));
  }

 private:
  size_t detect_any_class() {
    anchor_ranking_.fill(anchors_, detect_.min_score,
                         [&](int32_t anchor) { return best_score(anchor); });
    thin_out(detect_.max_boxes);
    for (size_t i = 0; i < kept_.size(); ++i) {
      class_ranking_.fill(detect_.classes, -INFINITY,
                          [&](int32_t label) { return score(kept_[i].index, label); });
      for (int32_t rank = 0; rank < detect_.classes_per_box && !class_ranking_.empty(); ++rank) {
        const auto [value, label] = class_ranking_.take();
        write(i * detect_.classes_per_box + rank, {kept_[i].box, value, label});
      }
    }
    return kept_.size();
  }

  size_t detect_each_class() {
    best_.clear();
    for (int32_t label = 0; label < detect_.classes; ++label) {
      anchor_ranking_.fill(anchors_, detect_.min_score,
                           [&](int32_t anchor) { return score(anchor, label); });
      thin_out(std::min(detect_.boxes_per_class, detect_.max_boxes));
      for (const Detection& found : kept_) {
        best_.insert(
            std::ranges::upper_bound(best_, found.score, std::greater(), &Detection::score),
            {found.box, found.score, label});
        if (std::ssize(best_) > detect_.max_boxes) best_.pop_back();
      }
    }
    for (size_t slot = 0; slot < best_.size(); ++slot) write(slot, best_[slot]);
    return best_.size();
  }

  /// Keeps the best anchors whose boxes overlap no better one's.
  void thin_out(int32_t most) {
    kept_.clear();
    while (std::ssize(kept_) < most && !anchor_ranking_.empty()) {
      const auto [value, anchor] = anchor_ranking_.take();
      const Box box = box_of(anchor);
      const auto hides = [&](const Detection& better) {
        return better.box.overlap(box) > detect_.max_overlap;
      };
      if (std::ranges::none_of(kept_, hides)) kept_.push_back({box, value, anchor});
    }
  }

  Box box_of(size_t anchor) const {
    const auto offset = [&](size_t i) -> double {
      return get(operands_.inputs[0], anchor * offsets_per_anchor_ + i);
    };
    const auto prior = [&](size_t i) -> double { return get(operands_.inputs[2], anchor * 4 + i); };
    const auto y = static_cast<float>(offset(0) / detect_.y_scale * prior(2) + prior(0));
    const auto x = static_cast<float>(offset(1) / detect_.x_scale * prior(3) + prior(1));
    const auto half_height =
        static_cast<float>(std::exp(offset(2) / detect_.height_scale) * prior(2) / 2);
    const auto half_width =
        static_cast<float>(std::exp(offset(3) / detect_.width_scale) * prior(3) / 2);
    return {y - half_height, x - half_width, y + half_height, x + half_width};
  }

  /// Past the background's, if there is one.
  size_t first_score(size_t anchor) const {
    return (anchor + 1) * scores_per_anchor_ - detect_.classes;
  }

  float score(size_t anchor, size_t label) const {
    const size_t index = first_score(anchor) + label;
    if (score_type_ == ElementType::kFloat32) return get(operands_.inputs[1], index);
    return get(score_of_byte_.data(), operands_.inputs[1][index]);
  }

  float best_score(size_t anchor) const {
    if (score_type_ == ElementType::kFloat32) {
      float best = -INFINITY;
      for (int32_t label = 0; label < detect_.classes; ++label)
        best = std::max(best, score(anchor, label));
      return best;
    }
    const uint8_t sign = score_type_ == ElementType::kInt8 ? 0x80 : 0;
    uint8_t best = 0;
    for (const uint8_t byte : std::span(operands_.inputs[1] + first_score(anchor), detect_.classes))
      best = std::max(best, static_cast<uint8_t>(byte ^ sign));
    return get(score_of_byte_.data(), best ^ sign);
  }

  void write(size_t slot, const Detection& detection) const {
    base::store(operands_.outputs[0] + slot * sizeof(Box), detection.box);
    base::store(operands_.outputs[1] + slot * sizeof(float), static_cast<float>(detection.index));
    base::store(operands_.outputs[2] + slot * sizeof(float), detection.score);
  }

  ir::DetectBoxes detect_;
  int32_t anchors_;
  size_t offsets_per_anchor_;
  size_t scores_per_anchor_;
  ElementType score_type_;
  std::array<uint8_t, ir::kByteValues * sizeof(float)> score_of_byte_{};

  Operands operands_;
  Ranking anchor_ranking_;
  Ranking class_ranking_;
  std::vector<Detection> kept_;
  std::vector<Detection> best_;
};

}  // namespace

HostKernel make(const ir::Node& node, const ir::DetectBoxes& detect) {
  // Shared, since a copy of a vector loses the capacity that keeps a run from allocating.
  return [detector = std::make_shared<Detector>(node, detect)](const Operands& operands) {
    detector->run(operands);
  };
}

}  // namespace npuforge::reference::real
