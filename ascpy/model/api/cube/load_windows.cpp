#include "api/cube/load_windows.h"

#include <cstring>
#include <utility>

#include "api/cube/operands.h"
#include "checks/fault.h"
#include "timing/constants.h"

namespace ascpy::model {
namespace {

// One axis of a convolution.
struct WindowAxis {
    int64_t size, before, after, filter, stride, dilation;

    int64_t Windows() const {
        const int64_t room = before + size + after - dilation * (filter - 1) - 1;
        return room < 0 ? 0 : room / stride + 1;
    }
    // Where a tap of a window lies, or -1 in the padding.
    int64_t Place(int64_t window, int64_t tap) const {
        const int64_t place = window * stride + tap * dilation - before;
        return place < 0 || place >= size ? -1 : place;
    }
};

bool IsModelled(const char* name, const Windows& params, uint64_t lanes, Site site) {
    const auto& repeats = core->cube->window_repeats;
    const char* lacking = params.channelSize % lanes != 0 ? "channels that do not fill blocks"
                          : params.enSmallK || params.fMatrixCtrl ? "enSmallK or fMatrixCtrl"
                          : repeats && repeats->repeatTime != 1   ? "repeats"
                                                                  : nullptr;
    if (lacking) {
        Report(Fault::kBadArgument, site,
               "the CPU model lacks %s with %s\npad the channels, and load one matrix a call", name,
               lacking);
        return false;
    }
    return CheckField(name, "strideW", params.strideW, 1, 63, site) &&
           CheckField(name, "strideH", params.strideH, 1, 63, site) &&
           CheckField(name, "kStartPt's place in its block", params.kStartPt % lanes, 0, 0, site);
}

}  // namespace

Windows Unpack(const PackedWindows& packed) {
    Windows windows;
    windows.channelSize = packed.channelSize;
    windows.enTranspose = packed.enTranspose;
    windows.enSmallK = packed.enSmallK;
    windows.filterSizeW = packed.filterSizeW;
    windows.filterSizeH = packed.filterSizeH;
    windows.fMatrixCtrl = packed.fMatrixCtrl;
    uint64_t word = packed.extConfig;
    for (uint16_t* field :
         {&windows.kExtension, &windows.mExtension, &windows.kStartPt, &windows.mStartPt})
        *field = std::exchange(word, word >> 16);
    word = packed.filterConfig;
    for (uint8_t* field : {&windows.strideW, &windows.strideH, &windows.filterW, &windows.filterH,
                           &windows.dilationFilterW, &windows.dilationFilterH}) {
        *field = std::exchange(word, word >> 8);
    }
    return windows;
}

void SetFeatureMap(uint16_t height, uint16_t width, const uint8_t* padding,
                   AscendC::FmatrixMode mode, Site site) {
    if (!CheckField("SetFmatrix", "fmatrixMode", static_cast<int>(mode), 0, 0, site) || !core->cube)
        return;
    core->cube->feature_map = {height, width, padding[0], padding[1], padding[2], padding[3]};
}

void SetWindowPadding(uint32_t word) {
    if (core->cube) core->cube->window_padding = word;
}

void SetWindowRepeats(const AscendC::LoadDataRepeatParamWithStride& repeats) {
    if (core->cube) core->cube->window_repeats = repeats;
}

void LoadWindows(const LocalRef& dst, const LocalRef& src, const Windows& params, bool has_stride,
                 uint32_t element_bytes, Site site) {
    const char* name = has_stride ? "LoadDataWithStride" : "LoadData";
    const uint64_t lanes = kBlockBytes / element_bytes;
    if (!StartsOperandLoad(name, dst, site) || !IsModelled(name, params, lanes, site)) return;
    const CubeState& state = *core->cube;
    if (!state.feature_map)
        return ReportUnset(name, "the feature map", "call SetFmatrix first", site);
    if (has_stride && !state.window_repeats)
        return ReportUnset(name, "dstStride", "call SetLoadDataRepeatWithStride first", site);
    const FeatureMap& map = *state.feature_map;
    const WindowAxis down{map.height,     map.top,
                          map.bottom,     params.filterH + 256 * params.filterSizeH,
                          params.strideH, params.dilationFilterH};
    const WindowAxis across{map.width,      map.left,
                            map.right,      params.filterW + 256 * params.filterSizeW,
                            params.strideW, params.dilationFilterW};
    const uint64_t pixels = down.size * across.size, taps = down.filter * across.filter;
    const uint64_t rows = params.mExtension, columns = params.kExtension;
    if (pixels * taps * params.channelSize * rows * columns == 0) return;

    Instruction load(Pipe::kMte1, name, site);
    const bool turns = params.enTranspose || MemoryOf(dst) == Memory::kL0b;
    const uint64_t height = turns ? columns : rows, width = turns ? rows : columns;
    const uint64_t stride = has_stride ? state.window_repeats->dstStride
                                       : CountOf(params.enTranspose ? columns : rows, kFractalRows);
    const Runs written{0, CountOf(width, lanes), stride * kFractalBytes,
                       CountOf(height, kFractalRows) * kFractalBytes};
    ChargeMove(rates::kL1ReadStart, written.count * written.bytes, rates::kL0BytesPerCycle);
    const Bytes from =
        ReadRuns(src, Memory::kL1, "src", Runs::Dense(pixels * params.channelSize * element_bytes));
    const Bytes to = WriteRuns(dst, MemoryOf(dst), "dst", written);
    if (!from || !to || !HasValues()) return;
    for (uint64_t run = 0; run < written.count; ++run)
        std::memset(to.tags + run * written.pitch, kUndefinedPadding, written.bytes);
    const uint64_t windows = down.Windows() * across.Windows();
    const uint32_t padding = state.window_padding.value_or(0);
    for (uint64_t row = 0; row < rows && params.mStartPt + row < windows; ++row) {
        const uint64_t window = params.mStartPt + row;
        for (uint64_t column = 0; column < columns; ++column) {
            const uint64_t k = params.kStartPt + column, tap = k / lanes % taps,
                           plane = k / lanes / taps;
            if (plane * lanes >= params.channelSize) break;
            const int64_t y = down.Place(window / across.Windows(), tap / across.filter);
            const int64_t x = across.Place(window % across.Windows(), tap % across.filter);
            const uint64_t r = turns ? column : row, c = turns ? row : column;
            const Bytes element =
                to + (c / lanes * written.pitch + r * kBlockBytes + c % lanes * element_bytes);
            if (y < 0 || x < 0) {
                std::memcpy(element.data, &padding, element_bytes);
                if (state.window_padding) std::memset(element.tags, kDefined, element_bytes);
                continue;
            }
            const uint64_t pixel = plane * pixels + y * across.size + x;
            const Bytes source = from + (pixel * kBlockBytes + k % lanes * element_bytes);
            std::memcpy(element.data, source.data, element_bytes);
            std::memcpy(element.tags, source.tags, element_bytes);
        }
    }
}

}  // namespace ascpy::model
