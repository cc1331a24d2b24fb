#include "api/matmul/object.h"

#include <algorithm>

#include "api/matmul/service.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

constexpr const char* kSides[] = {"A", "B"};

GmRef Shifted(GmRef ref, int64_t elements, uint64_t size) {
    ref.address += elements * size;
    return ref;
}

void Require(const char* name, const char* field, int64_t value, int64_t low, int64_t high,
             Site site) {
    if (low <= value && value <= high) return;
    Fatal(Fault::kBadArgument, site,
          "%s is given %" PRId64 " for %s\nmake it at least %" PRId64 " and at most %" PRId64, name,
          value, field, low, high);
}

void RequireRoom(const char* what, uint64_t bytes, Memory memory, const char* fields, Site site) {
    if (bytes <= Describe(memory).bytes) return;
    Fatal(Fault::kUbOverflow, site,
          "with this tiling, %s take %" PRIu64 " bytes of %s, which has %u\nlower %s", what, bytes,
          Describe(memory).name, Describe(memory).bytes, fields);
}

// Each mode with one scale is followed by that with a scale for each column.
QuantMode_t ModeOf(Type sums, Type to, int scaling, const char* name, Site site) {
    const bool is_byte = to == Type::kS8 || to == Type::kU8;
    if (to == sums) return NoQuant;
    if (sums == Type::kF32 && to == Type::kF16) return F322F16;
    if (sums == Type::kF32 && to == Type::kBF16) return F322BF16;
    if (scaling == 0) {
        Fatal(Fault::kUninitialized, site,
              "%s converts %s sums to %s, and has no scale for that\n"
              "call `SetQuantScalar` or `SetQuantVector` before the first product",
              name, NameOf(sums), NameOf(to));
    }
    const QuantMode_t from_integers = is_byte ? REQ8 : to == Type::kF16 ? DEQF16 : QS322BF16_PRE;
    const QuantMode_t from_floats = is_byte                     ? QF322B8_PRE
                                    : to == kTypeOf<hifloat8_t> ? QF322HIF8_PRE
                                                                : QF322FP8_PRE;
    return static_cast<QuantMode_t>((sums == Type::kS32 ? from_integers : from_floats) + scaling -
                                    1);
}

}  // namespace

MatmulBuffers MatmulObject::Buffers(bool has_scales) const {
    const TCubeTiling& t = tiling_;
    const auto factor = [&](int side, int in_l1, int steps, int in_l0) {
        const bool is_whole = t.baseK * SizeOf(kind_.factors[side]) % kBlockBytes == 0;
        steps = kind_.loads_many_steps && is_whole ? std::clamp(steps, 1, in_l1) : 1;
        return FactorBuffers{kind_.factors[side], uint32_t(Base(side)), uint32_t(steps),
                             uint32_t(in_l1 / steps), in_l0 == 2 ? 2u : 1u};
    };
    return {{factor(0, t.depthA1, t.stepKa, t.dbL0A), factor(1, t.depthB1, t.stepKb, t.dbL0B)},
            uint32_t(t.baseK),
            t.dbL0C == 2 ? 2u : 1u,
            t.isBias ? kind_.bias : Type::kNone,
            has_scales};
}

void MatmulObject::CheckTiling(Site site) const {
#define ASCPY_REQUIRE(field, low, high) Require("the tiling", #field, t.field, low, high, site)
    const TCubeTiling& t = tiling_;
    constexpr int kLongestSide = 4080, kMostTiles = kL1Bytes / kFractalBytes;
    ASCPY_REQUIRE(singleCoreM, 1, INT32_MAX), ASCPY_REQUIRE(singleCoreN, 1, INT32_MAX);
    ASCPY_REQUIRE(singleCoreK, 1, INT32_MAX), ASCPY_REQUIRE(baseK, 1, kLongestSide);
    ASCPY_REQUIRE(baseM, 1, kLongestSide), ASCPY_REQUIRE(baseN, 1, kLongestSide);
    ASCPY_REQUIRE(depthA1, 1, kMostTiles), ASCPY_REQUIRE(depthB1, 1, kMostTiles);
    ASCPY_REQUIRE(stepM, 1, INT32_MAX), ASCPY_REQUIRE(stepN, 1, INT32_MAX);
    ASCPY_REQUIRE(iterateOrder, 0, 1);
#undef ASCPY_REQUIRE
    const uint64_t lanes = std::min<uint64_t>(kFractalRows, kBlockBytes / SizeOf(kind_.factors[0]));
    if (t.baseM % kFractalRows != 0 || t.baseN % kFractalRows != 0 || t.baseK % lanes != 0) {
        Fatal(Fault::kBadArgument, site,
              "the tiling's baseM, baseN and baseK are %d, %d and %d, which are not whole "
              "fractals\nround them up to multiples of 16",
              t.baseM, t.baseN, t.baseK);
    }
    const MatmulBuffers own = Buffers(false);
    RequireRoom("the tiles of A", own.StepBytes(0) * own.factors[0].in_l0, Memory::kL0a,
                "baseM, baseK or dbL0A", site);
    RequireRoom("the tiles of B", own.StepBytes(1) * own.factors[1].in_l0, Memory::kL0b,
                "baseN, baseK or dbL0B", site);
    RequireRoom("the sums", own.SumBytes() * own.in_l0c, Memory::kL0c, "baseM, baseN or dbL0C",
                site);
    RequireRoom("a tile's biases", t.isBias ? 4 * t.baseN : 0, Memory::kBias, "baseN", site);
    RequireRoom("the tiles", own.L1Bytes(), Memory::kL1, "depthA1 or depthB1", site);
}

void MatmulObject::Init(const TCubeTiling& tiling, Site site) {
    ApiCall call(site);
    if (kind_.is_served) OwnMailbox("Init", site);
    *this = MatmulObject(kind_);
    tiling_ = tiling;
    CheckTiling(site);
    SetWholeShape(tiling.M, tiling.N, tiling.Ka, tiling.Kb, 0, site);
    SetOwnShape("the tiling", tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK, site);
}

void MatmulObject::RequireTiling(const char* name, Site site) const {
    if (tiling_.baseM != 0) return;
    Fatal(Fault::kUninitialized, site,
          "%s is called on a Matmul that has no tiling\n"
          "register it with its tiling, or call `Init` first",
          name);
}

void MatmulObject::SetFactor(int side, const GmRef& first, bool is_transposed, Site site) {
    ApiCall call(site);
    RequireTiling(side == 0 ? "SetTensorA" : "SetTensorB", site);
    if (is_transposed && !kind_.may_transpose[side]) {
        Report(Fault::kBadArgument, site,
               "%s is transposed, and its MatmulType does not allow that\n"
               "make the type with true for its transposition",
               kSides[side]);
    }
    next_.factors[side] = first;
    next_.is_transposed[side] = is_transposed;
    next_.has_factor[side] = starts_anew_ = true;
}

void MatmulObject::SetBias(const GmRef* bias, Site site) {
    ApiCall call(site);
    if (bias) RequireTiling("SetBias", site);
    if (bias && !tiling_.isBias) {
        return Report(Fault::kBadArgument, site,
                      "SetBias is called, and the tiling keeps no room for a bias\n"
                      "enable the bias in the host's tiler, which sets isBias");
    }
    next_.has_bias = bias != nullptr;
    if (bias) next_.bias = *bias;
}

void MatmulObject::SetScale(uint64_t scale) {
    next_.scaling = Scaling::kScalar;
    next_.scale = scale;
}

void MatmulObject::SetScales(const GmRef& scales) {
    next_.scaling = Scaling::kVector;
    next_.scales = scales;
}

void MatmulObject::SetWholeShape(int m, int n, int ka, int kb, int result_pitch, Site site) {
    ApiCall call(site);
    RequireTiling("SetOrgShape", site);
    Require("Matmul", "the shortest whole length", std::min({m, n, ka, kb}), 1, INT32_MAX, site);
    Require("SetOrgShape", "orgKc", result_pitch, 0, INT32_MAX, site);
    next_.whole[0] = m, next_.whole[1] = n;
    next_.whole_depth[0] = ka, next_.whole_depth[1] = kb;
    next_.result_pitch = result_pitch != 0 ? result_pitch : n;
}

void MatmulObject::SetOwnShape(const char* name, int m, int n, int k, Site site) {
    ApiCall call(site);
    RequireTiling(name, site);
    const auto set = [&](int64_t& length, int given, const char* axis) {
        if (given == -1) return;
        Require(name, axis, given, 1, INT32_MAX, site);
        length = given;
    };
    set(next_.own[0], m, "M"), set(next_.own[1], n, "N"), set(next_.own_depth, k, "K");
}

void MatmulObject::SetHf32(bool enabled, int mode, Site site) {
    ApiCall call(site);
    Require("SetHF32", "transMode", mode, 0, 1, site);
    hf32_mode_ = enabled ? mode : -1;
}

void MatmulObject::Start(const char* name, Site site) {
    RequireTiling(name, site);
    if (!starts_anew_ || !next_.has_factor[0] || !next_.has_factor[1]) {
        Fatal(
            Fault::kUninitialized, site,
            "%s has no new %s to multiply\ncall `SetTensorA` and `SetTensorB` before each product",
            name, !starts_anew_ ? "matrices" : kSides[next_.has_factor[0]]);
    }
    pass_ = next_;
    starts_anew_ = false;
    tile_ = -1;
    // A request carries its own bias, or none.
    if (kind_.is_served) next_.has_bias = false;
    if (pass_.scaling == Scaling::kVector)
        RequireRoom("the tiles and scales", Buffers(true).L1Bytes(), Memory::kL1, "depthA1", site);
}

// The tiles go down the whole of one axis in a band a few tiles wide, and then down the next band.
int64_t MatmulObject::FirstLine(int side) const {
    const int along = tiling_.iterateOrder, across = 1 - along;
    const int64_t step = across == 0 ? tiling_.stepM : tiling_.stepN;
    const int64_t in_band = step * TilesAlong(along), first = tile_ / in_band * step;
    const int64_t width = std::min(step, TilesAlong(across) - first), rest = tile_ % in_band;
    return (side == along ? rest / width : first + rest % width) * Base(side);
}

uint32_t MatmulObject::Lines(int side) const {
    return std::min(Base(side), pass_.own[side] - FirstLine(side));
}

MatmulRequest MatmulObject::Product(const char* name, bool adds_to_last, Site site) const {
    TileProduct product{Buffers(pass_.scaling == Scaling::kVector)};
    for (const int side : {0, 1}) {
        const bool lies_across = pass_.is_transposed[side] == (side == 0);
        const uint64_t pitch = lies_across ? pass_.whole[side] : pass_.whole_depth[side];
        const int64_t offset = FirstLine(side) * (lies_across ? 1 : pitch);
        product.factors[side] = {Shifted(pass_.factors[side], offset, SizeOf(kind_.factors[side])),
                                 Lines(side), pitch, lies_across};
    }
    product.depth = pass_.own_depth;
    if (pass_.has_bias) product.bias = Shifted(pass_.bias, FirstLine(1), SizeOf(kind_.bias));
    product.has_new_factors = tile_ == 0;
    product.adds_to_last = adds_to_last;
    if (hf32_mode_ >= 0) product.hf32_ties_to_zero = hf32_mode_ == 1;
    return {product, name, site, true};
}

MatmulRequest MatmulObject::Result(const char* name, const GmRef* gm, const LocalRef* ub,
                                   int atomic, bool is_dense, Site site) const {
    Require(name, "enAtomic", atomic, 0, gm ? 3 : 0, site);
    const uint64_t size = SizeOf(kind_.result);
    TileResult result{name, Lines(0), Lines(1), kind_.result};
    result.pitch = is_dense ? result.columns : pass_.result_pitch;
    const int64_t offset = is_dense ? 0 : FirstLine(0) * result.pitch + FirstLine(1);
    if (gm) {
        result.gm = Shifted(*gm, offset, size);
    } else {
        const uint64_t bytes = ((result.rows - 1) * uint64_t{result.pitch} + result.columns) * size;
        if (!CheckLocalRange(*ub, Memory::kUb, name, "its tile", true, offset * size, bytes,
                             kBlockBytes, site)) {
            return {{}, name, site, true};
        }
        result.ub = {uint32_t(ub->addr + offset * size), uint32_t(bytes)};
        result.vector = core->sub_block;
    }
    result.mode = ModeOf(Buffers(false).sums(), kind_.result, int(pass_.scaling), name, site);
    result.scale = pass_.scale;
    if (result.mode > F322BF16 && pass_.scaling == Scaling::kVector)
        result.scales = Shifted(pass_.scales, FirstLine(1), sizeof(uint64_t));
    if (atomic != 0) result.atomic = static_cast<AtomicOperation>(atomic - 1);
    return {result, name, site, true};
}

void MatmulObject::Submit(const MatmulRequest& request, bool starts_message) const {
    AbandonIfInterrupted();
    if (kind_.is_served) return SendRequest(request, starts_message);
    if (RunsOn(kCubeCore, request.name, request.site)) Perform(request);
}

uint64_t MatmulObject::Ticket(const char* name, Wait wait, Site site) const {
    return kind_.is_served && wait != Wait::kNever ? ++OwnMailbox(name, site).tickets : 0;
}

// Waits for a result in GM. With the SSBUF, the library holds back only the loads that follow.
void MatmulObject::Finish(const char* name, uint64_t ticket, Wait wait, Site site) {
    if (ticket == 0) return;
    if (wait == Wait::kNow) {
        const bool uses_ssbuf = OwnMailbox(name, site).uses_ssbuf;
        return AwaitAnswer(ticket, uses_ssbuf ? Pipe::kMte2 : Pipe::kS, name, site);
    }
    awaited_ = ticket;
}

bool MatmulObject::Iterate(bool adds_to_last, Site site) {
    constexpr const char* kName = "Iterate";
    ApiCall call(site);
    if (starts_anew_ || !pass_.has_factor[0]) Start(kName, site);
    if (tile_ + 1 >= TilesAlong(0) * TilesAlong(1)) return false;
    if (adds_to_last && (!has_sums_ || TilesAlong(0) * TilesAlong(1) != 1)) {
        Fatal(Fault::kBadArgument, site,
              "Iterate adds to the sums in L0C, which must be those of the result's only tile\n"
              "start with a product that does not add, and make baseM and baseN cover the result");
    }
    ++tile_;
    has_sums_ = true;
    Submit(Product(kName, adds_to_last, site), true);
    return true;
}

void MatmulObject::GetResult(const GmRef* gm, const LocalRef* ub, int atomic, bool is_dense,
                             Site site) {
    constexpr const char* kName = "GetTensorC";
    ApiCall call(site);
    if (!has_sums_) {
        Fatal(Fault::kUninitialized, site,
              "GetTensorC has no tile to fetch\ncall it once after each `Iterate` that gives true");
    }
    has_sums_ = false;
    MatmulRequest request = Result(kName, gm, ub, atomic, is_dense, site);
    request.ticket = Ticket(kName, Wait::kNow, site);
    Submit(request, true);
    if (gm) return Finish(kName, request.ticket, Wait::kNow, site);
    if (request.ticket != 0) AwaitAnswer(request.ticket, Pipe::kV, kName, site);
}

void MatmulObject::SubmitAll(const char* name, const GmRef& dst, int atomic, bool is_first,
                             uint64_t ticket, bool is_last, Site site) {
    const int64_t tiles = TilesAlong(0) * TilesAlong(1);
    for (tile_ = 0; tile_ < tiles; ++tile_) {
        Submit(Product(name, false, site), is_first && tile_ == 0);
        MatmulRequest result = Result(name, &dst, nullptr, atomic, false, site);
        result.keeps_cube = !is_last || tile_ + 1 != tiles;
        result.ticket = result.keeps_cube ? 0 : ticket;
        Submit(result, false);
    }
    has_sums_ = false;
}

void MatmulObject::IterateAll(const GmRef& dst, int atomic, bool is_dense, Wait wait, Site site) {
    constexpr const char* kName = "IterateAll";
    ApiCall call(site);
    if (is_dense) {
        Fatal(Fault::kBadArgument, site,
              "the CPU model lacks IterateAll with enSequentialWrite\nuse `Iterate` and "
              "`GetTensorC`");
    }
    Start(kName, site);
    const uint64_t ticket = Ticket(kName, wait, site);
    SubmitAll(kName, dst, atomic, true, ticket, true, site);
    Finish(kName, ticket, wait, site);
}

void MatmulObject::IterateBatch(const GmRef& dst, uint32_t batch_a, uint32_t batch_b, bool is_dense,
                                Wait wait, Site site) {
    constexpr const char* kName = "IterateBatch";
    ApiCall call(site);
    Start(kName, site);
    const uint32_t batches[] = {batch_a, batch_b}, count = std::max(batch_a, batch_b);
    if (is_dense || batch_a == 0 || batch_b == 0 || count % batch_a + count % batch_b != 0) {
        Fatal(Fault::kBadArgument, site,
              "IterateBatch is given batches of %u and %u, and %s for enSequentialWrite\n"
              "make one batch a multiple of the other, and pass false",
              batch_a, batch_b, is_dense ? "true" : "false");
    }
    uint64_t bytes = 0;
    for (const int side : {0, 1}) {
        const uint64_t depth = RoundUpToBlock(pass_.own_depth * SizeOf(kind_.factors[side]));
        bytes += batches[side] * CountOf(pass_.own[side], kFractalRows) * kFractalRows * depth;
        pass_.whole[side] = pass_.own[side];
        pass_.whole_depth[side] = pass_.own_depth;
    }
    RequireRoom("the whole batches of A and B", bytes, Memory::kL1, "the batches", site);
    pass_.result_pitch = pass_.own[1];
    const Settings first = pass_;
    const uint64_t ticket = Ticket(kName, wait, site);
    for (uint32_t at = 0; at < count; ++at) {
        for (const int side : {0, 1}) {
            const int64_t offset = at / (count / batches[side]) * first.own[side] * first.own_depth;
            pass_.factors[side] = Shifted(first.factors[side], offset, SizeOf(kind_.factors[side]));
        }
        pass_.bias = Shifted(first.bias, at * first.own[1], SizeOf(kind_.bias));
        SubmitAll(kName, Shifted(dst, at * first.own[0] * first.own[1], SizeOf(kind_.result)), 0,
                  at == 0, ticket, at + 1 == count, site);
    }
    Finish(kName, ticket, wait, site);
}

void MatmulObject::AwaitEarlier(const char* name, Site site) {
    ApiCall call(site);
    if (awaited_ == 0) {
        Fatal(Fault::kDeadlock, site,
              "%s waits for an answer that no call has asked for\n"
              "make the call before it asynchronous, with its wait flag set",
              name);
    }
    Finish(name, awaited_, Wait::kNow, site);
    awaited_ = 0;
}

void MatmulObject::End(Site site) {
    ApiCall call(site);
    has_sums_ = false;
    if (kind_.is_served) SendRequest({{}, "End", site, false}, false);
}

}  // namespace ascpy::model
