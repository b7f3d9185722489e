#include "kernels/attender.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/real_steps.hpp"

namespace tilecast {

void Attender::read(const PixelRing& port, int64_t pixel, std::vector<float>& reals) {
  codes_.resize(port.channels());
  reals.resize(port.channels());
  port.read_lanes(pixel, codes_.data());
  std::memcpy(reals.data(), codes_.data(), reals.size() * sizeof(float));
}

void Attender::keep(const PixelRing& port, int64_t pixel, Rows Head::*rows, int64_t width) {
  read(port, pixel, reals_);
  for (size_t head = 0; head < heads_.size(); ++head) {
    Rows& kept = heads_[head].*rows;
    kept.scales.push_back(round_row(std::span(reals_).subspan(head * width, width), INT8_MAX, codes_.data()));
    kept.codes.insert(kept.codes.end(), codes_.begin(), codes_.begin() + width);
  }
}

void Attender::score(int64_t head) {
  const int64_t width = attention_.key_width;
  const Rows& keys = heads_[head / attention_.group()].keys;
  codes_.resize(width);
  const float scale =
      attention_.scale * round_row(std::span(query_).subspan(head * width, width), INT8_MAX, codes_.data());
  factors_.assign(codes_.begin(), codes_.end());
  scores_ = masks_;
  const float* bias = bias_.empty() ? nullptr : &bias_[head % attention_.bias_heads * attention_.bias_width];
  for (size_t key = 0; key < scores_.size(); ++key) {
    const int8_t* codes = &keys.codes[key * width];
    int32_t sum = 0;
    for (int64_t i = 0; i < width; ++i) sum += factors_[i] * codes[i];
    scores_[key] += static_cast<float>(sum) * scale * keys.scales[key] + (bias == nullptr ? 0 : bias[key]);
  }
}

void Attender::weigh(const Rows& values, int32_t* lanes) {
  // Sums of more keys than this could overflow.
  constexpr int64_t kMostKeys = 1 << 16;
  const int64_t width = attention_.value_width;
  for (size_t key = 0; key < scores_.size(); ++key) scores_[key] *= values.scales[key];
  codes_.resize(scores_.size());
  const float scale = round_row(scores_, UINT8_MAX, codes_.data());
  reals_.assign(width, 0);
  for (const Range keys : pieces({0, std::ssize(scores_)}, kMostKeys)) {
    std::fill_n(lanes, width, 0);
    for (int64_t key = keys.begin; key < keys.end; ++key) {
      const auto share = static_cast<int16_t>(codes_[key]);
      const int8_t* codes = &values.codes[key * width];
#pragma omp simd
      for (int64_t i = 0; i < width; ++i) lanes[i] += static_cast<int16_t>(share * codes[i]);
    }
    for (int64_t i = 0; i < width; ++i) reals_[i] += static_cast<float>(lanes[i]) * scale;
  }
  std::memcpy(lanes, reals_.data(), width * sizeof(float));
}

void Attender::attend(const std::vector<const PixelRing*>& ports, int64_t pixel, int32_t* lanes) {
  const int64_t query = pixel % attention_.queries;
  Range arrived = {pixel, pixel + 1};
  if (!attention_.is_cached()) {
    if (query == 0) *this = Attender(attention_);
    const int64_t first = pixel / attention_.queries * attention_.keys;
    arrived = {first + std::ssize(masks_), first + attention_.keys_seen(query)};
  }
  for (int64_t key = arrived.begin; key < arrived.end; ++key) {
    keep(*ports[1], key, &Head::keys, attention_.key_width);
    keep(*ports[2], key, &Head::values, attention_.value_width);
    if (attention_.has_mask) read(*ports[3], key, reals_);
    masks_.push_back(attention_.has_mask && reals_[0] == 0 ? -INFINITY : 0);
  }
  read(*ports[0], pixel, query_);
  if (attention_.bias_heads > 0) read(*ports[attention_.has_mask ? 4 : 3], pixel, bias_);
  for (int64_t head = 0; head < attention_.heads; ++head) {
    score(head);
    softmax_of(scores_);
    weigh(heads_[head / attention_.group()].values, lanes + head * attention_.value_width);
  }
}

}  // namespace tilecast
