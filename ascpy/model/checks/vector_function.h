// Checked access to UB through the raw pointers of a vector function.
#pragma once

#include <cstdint>

#include "machine/local_ref.h"
#include "machine/site.h"
#include "timing/vector/work.h"

namespace ascpy::model {

// A vector function, which is one instruction on the V pipe, lasts while any scope does. Registers
// are scopes too, because a __simd_vf__ function may be called directly, and its registers are then
// the only sign of it.
class VectorScope {
public:
    explicit VectorScope(Site site = Site::Here(), bool is_register = false);
    VectorScope(const VectorScope&);
    VectorScope& operator=(const VectorScope&) { return *this; }
    ~VectorScope();
};

bool InVectorFunction();

// The loads that a register's value depends on: a load returns one, and an operation ORs those of
// its inputs. A store may overwrite what was loaded, with no barrier, only if it depends on it.
using Lineage = uint64_t;

// A pointer from GetPhyAddr() remembers its tensor through any arithmetic, so these check it
// against that tensor. They are safe on any pointer, also under ASCPY_CHECK=warn. `reg` is the
// address of the kernel's RegTensor: the hardware keeps the accesses of one register in order.

// Copies `bytes` (at most two registers) and their tags. Only the first `needed` bytes must lie in
// the tensor: what a whole-register load reads past its end comes back tagged as undefined.
Lineage VfLoad(const char* name, const void* from, uint32_t bytes, uint32_t needed, uint32_t align,
               void* data, Tag* tags, const void* reg, Site site);

// Copies those of `bytes` bytes (at most one register) whose bit is set in `active`, or all of them
// if it is null. Only those must lie in the tensor.
void VfStore(const char* name, void* to, uint32_t bytes, const uint64_t* active, uint32_t align,
             const void* data, const Tag* tags, Lineage lineage, const void* reg, Site site);

// LocalMemBar: orders the earlier vector accesses of kind `before` ahead of later ones of `after`.
void VfBarrier(timing::Accesses before, timing::Accesses after);

}  // namespace ascpy::model
