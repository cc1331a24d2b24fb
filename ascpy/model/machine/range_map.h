// Disjoint byte ranges with a value each, so that memory grows with accesses and not with bytes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <vector>

namespace ascpy::model {

struct Range {
    uint64_t begin;
    uint64_t end;

    uint64_t size() const { return end - begin; }
    bool Overlaps(const Range& other) const { return begin < other.end && other.begin < end; }
    bool operator==(const Range& other) const { return begin == other.begin && end == other.end; }
};

// Puts the ranges in order, and joins those that touch.
inline void Unite(std::vector<Range>& ranges) {
    const auto by_start = [](const Range& a, const Range& b) { return a.begin < b.begin; };
    if (!std::is_sorted(ranges.begin(), ranges.end(), by_start)) {
        std::sort(ranges.begin(), ranges.end(), by_start);
    }
    size_t kept = 0;
    for (const Range& range : ranges) {
        if (kept != 0 && range.begin <= ranges[kept - 1].end) {
            ranges[kept - 1].end = std::max(ranges[kept - 1].end, range.end);
        } else {
            ranges[kept++] = range;
        }
    }
    ranges.resize(kept);
}

template <typename Value>
class RangeMap {
public:
    struct Hit {
        Range range{0, 0};
        const Value* value = nullptr;
        explicit operator bool() const { return value != nullptr; }
    };

    // The first part of `range` whose value satisfies `matches`.
    template <typename Predicate>
    Hit Find(Range range, Predicate matches) const {
        if (!range.Overlaps(hull_)) return {};
        for (auto it = pieces_.upper_bound(range.begin);
             it != pieces_.end() && it->second.begin < range.end; ++it) {
            if (matches(it->second.value)) {
                return {{std::max(range.begin, it->second.begin), std::min(range.end, it->first)},
                        &it->second.value};
            }
        }
        return {};
    }
    Hit Find(Range range) const {
        return Find(range, [](const Value&) { return true; });
    }

    void Assign(Range range, const Value& value) {
        auto next = pieces_.upper_bound(range.begin);
        if (next != pieces_.end() && next->second.begin <= range.begin) {
            if (range.end <= next->first && next->second.value == value) return;
            if (range.begin == next->second.begin && range.end == next->first) {
                next->second.value = value;
                return;
            }
        }
        hull_ = {std::min(hull_.begin, range.begin), std::max(hull_.end, range.end)};
        next = Cut(next, range);
        if (next != pieces_.begin()) {
            const auto before = std::prev(next);
            if (before->first == range.begin && before->second.value == value) {
                range.begin = before->second.begin;
                pieces_.erase(before);
            }
        }
        if (next != pieces_.end() && next->second.begin == range.end &&
            next->second.value == value) {
            next->second.begin = range.begin;
        } else {
            pieces_.emplace_hint(next, range.end, Piece{range.begin, value});
        }
    }

    void Erase(Range range) {
        if (range.Overlaps(hull_)) Cut(pieces_.upper_bound(range.begin), range);
    }
    void Clear() { *this = {}; }

    template <typename Visitor>
    void ForEach(Visitor visit) const {
        for (const auto& [end, piece] : pieces_) visit(Range{piece.begin, end}, piece.value);
    }

    // Once the map is large, joins the neighbours for which `absorb(later, earlier)` can make one
    // value stand for both. It runs only when the map has doubled, so its cost stays linear.
    template <typename Absorb>
    void Compact(Absorb absorb) {
        if (pieces_.size() < compact_at_) return;
        for (auto it = pieces_.begin(), next = std::next(it); next != pieces_.end(); it = next++) {
            if (it->first == next->second.begin && absorb(next->second.value, it->second.value)) {
                next->second.begin = it->second.begin;
                pieces_.erase(it);
            }
        }
        compact_at_ = std::max(kSmall, 2 * pieces_.size());
    }

private:
    struct Piece {
        uint64_t begin;
        Value value;
    };
    using Pieces = std::map<uint64_t, Piece>;  // by end
    static constexpr size_t kSmall = 4096;

    // Removes `range`, given the first piece that ends after its start. Returns the piece after it.
    typename Pieces::iterator Cut(typename Pieces::iterator it, Range range) {
        if (it != pieces_.end() && it->second.begin < range.begin) {
            pieces_.emplace_hint(it, range.begin, it->second);
        }
        while (it != pieces_.end() && it->first <= range.end) it = pieces_.erase(it);
        if (it != pieces_.end()) it->second.begin = std::max(it->second.begin, range.end);
        return it;
    }

    Pieces pieces_;
    Range hull_{UINT64_MAX, 0};
    size_t compact_at_ = kSmall;
};

}  // namespace ascpy::model
