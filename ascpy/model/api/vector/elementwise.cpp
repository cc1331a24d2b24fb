#include "api/vector/elementwise.h"

#include <string_view>

#include "api/vector/binary.h"
#include "api/vector/overlap.h"
#include "api/vector/sweep.h"
#include "machine/core.h"
#include "timing/vector/routines.h"

namespace ascpy::model {
namespace {

// These may add one repeat after another into src1.
bool MayAccumulate(const Formula& formula) {
    const Op op = formula.op;
    return formula.dst == formula.src && IsIn(formula.type, kSetOf<half, float, int32_t>) &&
           (op == Op::kAdd || op == Op::kSub || op == Op::kMul || op == Op::kMax ||
            op == Op::kMin || op == Op::kAddRelu || op == Op::kSubRelu);
}

bool CheckDomains(const Sweep& sweep, const Formula& formula, Step step, Lanes a, Lanes b) {
    bool allowed = true;
    sweep.ForEachRun(step, [&](uint32_t first, uint32_t count) {
        for (uint32_t lane = first; allowed && lane < first + count; ++lane) {
            allowed = CheckDomain(sweep.name, formula, a, b, lane,
                                  uint64_t{step.repeat} * sweep.lanes() + lane, sweep.site);
        }
    });
    return allowed;
}

// A plain Cast may count on the 1 that InitSocState leaves. The other calls are there to scale.
void RequireScale(const char* name, Site site) {
    const bool is_plain = std::string_view(name) == "Cast";
    if (core->special.deq_scale_origin >=
        (is_plain ? ScaleOrigin::kInitSocState : ScaleOrigin::kSetDeqScale))
        return;
    ReportUnset(name, "the scale for 32-bit sources",
                "call `SetDeqScale` with one number first, after the TPipe is made or reset", site);
}

// Only Axpy accumulates bfloat16, and it does so with a multiply and then an add.
void EvaluateStep(const Formula& formula, LaneBuffer& result, Lanes a, Lanes b, Lanes d,
                  uint32_t count) {
    if (formula.op != Op::kMulAddDst || formula.type != kTypeOf<bfloat16_t>)
        return Evaluate(formula, result.data, result.tags, a, b, d, count);
    LaneBuffer product;
    Evaluate(Uniform<bfloat16_t>(Op::kMul), product.data, product.tags, a, b, {}, count);
    Evaluate(Uniform<bfloat16_t>(Op::kAdd), result.data, result.tags, product, d, {}, count);
}

}  // namespace

void RunElementwise(const char* name, const Formula& formula, const Extent& extent,
                    const Operand& dst, const Operand& a, const Operand& b, Site site) {
    Sweep sweep(name, extent, std::max(BitsOf(formula.dst), BitsOf(formula.src)), site);
    const char* a_role = b.kind == Operand::kAbsent || b.kind == Operand::kScalar ? "src" : "src0";
    const Operand d = ReadsDestination(formula.op) ? dst : Operand{};
    if (!(sweep.Reads(a, a_role) && sweep.Reads(b, "src1") && sweep.Reads(d, "dst") &&
          sweep.Writes(dst, "dst")))
        return;
    const Sharing sharing = d.kind == Operand::kTensor ? Sharing::kNone : Sharing::kUsual;
    const bool accumulates = a.kind == Operand::kTensor && MayAccumulate(formula);
    CheckOverlap(sweep, dst, a, a_role, sharing);
    CheckOverlap(sweep, dst, b, "src1", accumulates ? Sharing::kAccumulating : sharing);
    if (sweep.repeats() != 0 && (formula.op == Op::kDequantize || formula.op == Op::kAddDeqRelu))
        RequireScale(name, site);
    sweep.Charge(formula);
    // In the library's masked forms, a repeat may read or overwrite what the last one wrote.
    if (!sweep.dense())
        sweep.Charge(formula.dst == formula.src ? rates::kStoresThenLoads : rates::kStoresInOrder);
    if (timing::SkipsInstruction()) return;

    LaneBuffer inputs[3], result;
    bool checking = HasDomain(formula);
    sweep.ForEachStep([&](Step step) {
        const Lanes first = sweep.Load(a, step, inputs[0]), second = sweep.Load(b, step, inputs[1]);
        checking = checking && CheckDomains(sweep, formula, step, first, second);
        EvaluateStep(formula, result, first, second, sweep.Load(d, step, inputs[2]), step.lanes);
        sweep.Store(dst, step, result);
    });
}

void RunMull(uint32_t count, const Operand& low, const Operand& high, const Operand& a,
             const Operand& b, Site site) {
    Sweep sweep("Mull", Counted(count), 32, site);
    if (!(sweep.Reads(a, "src0") && sweep.Reads(b, "src1") && sweep.Writes(low, "dst0") &&
          sweep.Writes(high, "dst1")))
        return;
    const uint64_t bytes = 4 * sweep.span();
    CheckApart(sweep.name, {"dst0", low.ref, bytes}, {"dst1", high.ref, bytes}, site);
    for (const Operand* dst : {&low, &high}) {
        CheckOverlap(sweep, *dst, a, "src0");
        CheckOverlap(sweep, *dst, b, "src1");
    }
    sweep.Charge(rates::kInteger);
    if (timing::SkipsInstruction()) return;

    const Type wide = a.type == Type::kS32 ? Type::kS64 : Type::kU64;
    LaneBuffer inputs[2], products, halves[2];
    sweep.ForEachStep([&](Step step) {
        Evaluate({Op::kMul, wide, wide, a.type}, products.data, products.tags,
                 sweep.Load(a, step, inputs[0]), sweep.Load(b, step, inputs[1]), {}, step.lanes);
        for (uint32_t word = 0; word < 2 * step.lanes; ++word)
            halves[word % 2].Put(word / 2 * 4, Lanes(products).From(word * 4), 4);
        sweep.Store(low, step, halves[0]);
        sweep.Store(high, step, halves[1]);
    });
}

}  // namespace ascpy::model
