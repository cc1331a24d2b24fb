// LocalTensor, a typed view of a local memory, and the allocator that needs no TPipe.
#pragma once

#include <cstdint>

#include "api/element.h"
#include "api/position.h"
#include "api/shape_info.h"
#include "machine/local_ref.h"
#include "machine/site.h"

namespace ascpy::model {

LocalRef PlaceTensor(AscendC::TPosition position, uint64_t addr, uint64_t bytes, Site site);
LocalRef Resize(const LocalRef& ref, uint64_t bytes, Site site);
AscendC::TPosition PositionOf(const LocalRef& ref);
uint64_t PointerTo(const LocalRef& ref, Site site);
// From a byte address, or a pointer from GetPhyAddr, to the end of the buffer that holds it.
// Its `buffer` is 0 if none does.
LocalRef LocalRefAt(Memory memory, uint64_t address);
// The view from where `ref` starts to the end of its buffer.
LocalRef RestOfBuffer(const LocalRef& ref);
int32_t& UserTagOf(const LocalRef& ref, const char* call, Site site);

// Each returns the checked element, or scratch space after a fault under ASCPY_CHECK=warn.
enum class ScalarUse : uint8_t { kRead, kWrite, kReference };
void* ScalarAt(const LocalRef& ref, uint64_t offset, uint32_t bytes, ScalarUse use, Site site);

}  // namespace ascpy::model

namespace AscendC {

using TTagType = int32_t;

template <typename T>
class LocalTensor {
    using Site = ascpy::model::Site;
    using ScalarUse = ascpy::model::ScalarUse;
    using Index = ascpy::model::SitedIndex<uint32_t>;

public:
    using PrimType = T;

    LocalTensor() {}
    explicit LocalTensor(const ascpy::model::LocalRef& ref) : ref_(ref) {}
    LocalTensor(TPosition pos, uint32_t addr, uint32_t tileSize, Site site = Site::Here())
        : ref_(ascpy::model::PlaceTensor(pos, addr, Bytes(tileSize), site)) {}

    LocalTensor operator[](const uint32_t offset) const {
        LocalTensor view = *this;
        view.ref_ = ascpy::model::Advance(ref_, Offset(offset));
        return view;
    }
    template <typename U>
    LocalTensor<U> ReinterpretCast() const {
        LocalTensor<U> view(ref_);
        view.excess_ = excess_;
        return view;
    }

    uint64_t GetPhyAddr(Site site = Site::Here()) const {
        return ascpy::model::PointerTo(ref_, site);
    }
    uint64_t GetPhyAddr(const uint32_t offset, Site site = Site::Here()) const {
        return GetPhyAddr(site) + Offset(offset);
    }
    int32_t GetPosition() const { return static_cast<int32_t>(ascpy::model::PositionOf(ref_)); }
    uint32_t GetSize() const { return ascpy::model::ElementsIn<T>(GetLength()); }
    uint32_t GetLength() const { return ref_.bytes + excess_; }
    void SetSize(const uint32_t size, Site site = Site::Here()) {
        ref_ = ascpy::model::Resize(ref_, Bytes(size), site);
        Limit(Bytes(size), Bytes(size));
    }
    // The length is in bytes, but the device lets the tensor reach that many elements. The
    // vendor's operators rely on this.
    void SetBufferLen(uint32_t dataLen) { Limit(dataLen, uint64_t{dataLen} * sizeof(T)); }
    // The offset counts elements of `src`, whose length this tensor takes undiminished.
    template <typename S>
    void SetAddrWithOffset(LocalTensor<S>& src, uint32_t offset) {
        const uint32_t length = src.GetLength();
        ref_ = src[offset].ref_;
        Limit(length, length);
    }

    void SetUserTag(const TTagType tag, Site site = Site::Here()) {
        ascpy::model::UserTagOf(ref_, "SetUserTag", site) = tag;
    }
    TTagType GetUserTag(Site site = Site::Here()) const {
        return ascpy::model::UserTagOf(ref_, "GetUserTag", site);
    }
    void SetShapeInfo(const ShapeInfo& shapeInfo) { shape_ = shapeInfo; }
    ShapeInfo GetShapeInfo() const { return shape_; }

    T GetValue(const uint32_t index, Site site = Site::Here()) const {
        const T& stored = At(index, ScalarUse::kRead, site);
        if constexpr (std::is_same_v<T, int4b_t>) {
            return int4b_t(stored.storage >> index % 2 * 4);
        } else {
            return stored;
        }
    }
    template <typename S>
    void SetValue(const uint32_t index, const S value, Site site = Site::Here()) const {
        T& stored = At(index, ScalarUse::kWrite, site);
        if constexpr (std::is_same_v<T, int4b_t>) {
            const int shift = index % 2 * 4;
            stored.storage = (stored.storage & 0xF0 >> shift) | int4b_t(value).storage << shift;
        } else {
            stored = static_cast<T>(value);
        }
    }
    T& operator()(const Index offset) const {
        return At(offset.value, ScalarUse::kReference, offset.site);
    }

    // For the model alone.
    const ascpy::model::LocalRef& ModelRef() const { return ref_; }
    void ModelRepoint(const ascpy::model::LocalRef& ref) {
        ref_ = ref;
        excess_ = 0;
    }

private:
    template <typename U>
    friend class LocalTensor;

    static constexpr uint64_t Bytes(uint64_t count) { return ascpy::model::BytesOf<T>(count); }
    // UB addresses are 32 bits wide, so a negative offset wraps to where it was meant.
    static constexpr int64_t Offset(uint32_t count) {
        return static_cast<int32_t>(count) < 0 ? -Bytes(-count) : Bytes(count);
    }
    void Limit(uint32_t length, uint64_t reach) {
        ref_ = ascpy::model::RestOfBuffer(ref_);
        // A padded copy fills its last block.
        reach += -(ref_.addr + reach) % ascpy::model::kBlockBytes;
        if (reach < ref_.bytes) ref_.bytes = reach;
        excess_ = length - ref_.bytes;
    }
    T& At(uint32_t index, ScalarUse use, Site site) const {
        return *static_cast<T*>(ascpy::model::ScalarAt(ref_, Offset(index), sizeof(T), use, site));
    }

    ascpy::model::LocalRef ref_;
    int32_t excess_ = 0;  // its length, less the bytes that it may touch
    ShapeInfo shape_;
};

template <Hardware hard = Hardware::UB>
class LocalMemAllocator {
    static_assert(hard != Hardware::GM && hard != Hardware::MAX, "it hands out a local memory");
    // After GM, the memories are in the same order in both enumerations.
    static constexpr auto kMemory = static_cast<ascpy::model::Memory>(static_cast<int>(hard) - 1);
    static constexpr TPosition kPosition = hard == Hardware::UB
                                               ? TPosition::VECCALC
                                               : *ascpy::model::Describe(kMemory).positions.begin();
    using Site = ascpy::model::Site;

public:
    uint32_t GetCurAddr() const { return head_; }

    template <TPosition pos, class DataType>
    LocalTensor<DataType> Alloc(uint32_t tileSize, Site site = Site::Here()) {
        static_assert(ascpy::model::IsAt(kMemory, pos), "the position is not in this memory");
        const LocalTensor<DataType> tensor(pos, head_, tileSize, site);
        head_ += tensor.GetLength();
        return tensor;
    }
    template <TPosition pos, class DataType, uint32_t tileSize>
    LocalTensor<DataType> Alloc(Site site = Site::Here()) {
        return Alloc<pos, DataType>(tileSize, site);
    }
    template <class DataType>
    LocalTensor<DataType> Alloc(uint32_t tileSize, Site site = Site::Here()) {
        return Alloc<kPosition, DataType>(tileSize, site);
    }
    template <class DataType, uint32_t tileSize>
    LocalTensor<DataType> Alloc(Site site = Site::Here()) {
        return Alloc<DataType>(tileSize, site);
    }

private:
    uint32_t head_ = 0;
};

}  // namespace AscendC
