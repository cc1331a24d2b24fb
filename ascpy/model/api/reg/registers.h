// The registers of a vector function, and the scope that they live in.
#pragma once

#include <cstdint>

#include "api/reg/options.h"
#include "checks/vector_function.h"
#include "machine/registers.h"
#include "numeric/formula.h"

namespace ascpy::model {

// A mask is kept the same way, with a byte of all ones or zeros for each of its bits.
struct Register : LaneStore<kVectorBytes> {
    Register();

    Lineage lineage;
    timing::Value value;
    // The code that declared it, since the registers of two scopes may have one address.
    uintptr_t origin;
};

inline const void* IdentityOf(const Register* reg) {
    return reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(reg) ^ reg->origin << 16);
}

// A RegTensor without its static type. With two registers, each holds one half of every element.
struct RegRef {
    Register* reg;
    Type type;
    uint32_t count;

    uint32_t size() const { return SizeOf(type); }
    uint32_t bytes() const { return count * kVectorBytes; }
    uint32_t lanes() const { return bytes() / size(); }
};

template <typename R>
RegRef Ref(R& tensor) {
    return {tensor.reg, kTypeOf<typename R::ActualT>, R::REG_NUM};
}

// Whether an explicit type argument, if there is one, is the register's element type.
template <typename T, typename R>
inline constexpr bool kNames =
    std::is_same_v<T, AscendC::Reg::DefaultType> || std::is_same_v<T, typename R::ActualT>;

template <typename T, typename R>
constexpr bool Holds(TypeSet types) {
    return kNames<T, R> && Takes<typename R::ActualT>(types);
}

inline constexpr TypeSet kAnyType = Only(Type::kNone) - 1;
inline constexpr TypeSet kUpTo32Bits = Only(Type::kS64) - 1;

}  // namespace ascpy::model

namespace AscendC::Reg {

// Kernels reinterpret one RegTensor, or one of its `reg`, as another, so all share one layout.
template <typename T, const RegTrait& regTrait = RegTraitNumOne>
struct RegTensor : ascpy::model::VectorScope {
    static_assert(ascpy::model::Takes<T>(ascpy::model::kAnyType) && !std::is_same_v<T, int4b_t>,
                  "no register holds this type; four-bit integers are int4x2_t");
    static_assert(regTrait.REG_NUM == 1 || sizeof(T) == 8 || std::is_same_v<T, complex32>,
                  "RegTraitNumTwo is for 64-bit types and complex32");
    using ActualT = T;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = regTrait.REG_NUM;

    RegTensor(ASCPY_SITE) : VectorScope(site, true) {}

    ascpy::model::Register reg[REG_NUM];
};

struct MaskReg : ascpy::model::VectorScope {
    MaskReg(ASCPY_SITE) : VectorScope(site, true) {
        bits.value.file = ascpy::model::timing::File::kMask;
    }

    ascpy::model::Register bits;
};

struct AddrReg {
    int64_t bytes = 0;
    ascpy::model::timing::Value value = {0, ascpy::model::timing::File::kAddress};
};

}  // namespace AscendC::Reg
