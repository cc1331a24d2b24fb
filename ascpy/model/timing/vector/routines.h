// What an operation costs, by its type: one instruction, or the library's routine of several.
#pragma once

#include "numeric/formula.h"
#include "timing/vector/instructions.h"

namespace ascpy::model::timing {

// Elements of 64 bits, and complex ones, are worked on as two registers of their halves. `count`
// is how many the kernel holds them in.
Work WorkOf(Op op, Type type, uint32_t count, Precision precision = {});
Work CastWork(Type to, Type from);
Work CompareWork(CMPMODE mode, Type type, uint32_t count);
Work SelectWork(Type type, uint32_t count);
Work ReduceWork(ReduceType kind, Type type, uint32_t count);

constexpr bool IsPaired(Type type) { return BitsOf(type) == 64 || type == Type::kC32; }

}  // namespace ascpy::model::timing
