// GlobalTensor, a typed view of GM.
#pragma once

#include <cstdint>
#include <type_traits>

#include "api/element.h"
#include "api/shape_info.h"
#include "machine/site.h"

namespace ascpy::model {

// A GlobalTensor without its element type.
struct GmRef {
    uint64_t address = 0;
    int argument = -1;  // the one that the address was derived from
    bool bypasses_l2 = false;
};

GmRef GmRefOf(const void* pointer);

// Scalar accesses. A cached one goes through the core's data cache.
void ReadGm(const GmRef& ref, void* value, uint32_t bytes, bool cached, const char* name,
            Site site);
void WriteGm(const GmRef& ref, const void* value, uint32_t bytes, bool cached, const char* name,
             Site site);

}  // namespace ascpy::model

namespace AscendC {

enum class CacheMode {
    CACHE_MODE_DISABLE = 0,
    CACHE_MODE_NORMAL = 1,
    CACHE_MODE_LAST = 2,
    CACHE_MODE_PERSISTENT = 4,
};
enum class CacheRwMode { READ = 1, WRITE = 2, RW = 3 };

template <typename T>
class GlobalTensor {
    using Site = ascpy::model::Site;

public:
    using PrimType = T;

    GlobalTensor() {}

    // The cache hint outlasts the address.
    void SetGlobalBuffer(T* buffer) {
        const ascpy::model::GmRef ref = ascpy::model::GmRefOf(buffer);
        ref_ = {ref.address, ref.argument, ref_.bypasses_l2};
    }
    // The device never checks bufferSize; accesses are checked against the whole argument.
    void SetGlobalBuffer(T* buffer, uint64_t bufferSize) {
        SetGlobalBuffer(buffer);
        size_ = bufferSize;
    }

    GlobalTensor operator[](const uint64_t offset) const {
        GlobalTensor view = *this;
        view.ref_.address += ascpy::model::BytesOf<T>(offset);
        return view;
    }
    template <typename U>
    GlobalTensor<U> ReinterpretCast() const {
        GlobalTensor<U> view;
        view.ref_ = ref_;
        view.shape_ = shape_;
        view.size_ = ascpy::model::ElementsIn<U>(ascpy::model::BytesOf<T>(size_));
        return view;
    }

    const T* GetPhyAddr() const { return GetPhyAddr(0); }
    T* GetPhyAddr(const uint64_t offset) const {
        return reinterpret_cast<T*>((*this)[offset].ref_.address);
    }
    uint64_t GetSize() const { return size_; }
    void SetShapeInfo(const ShapeInfo& shapeInfo) { shape_ = shapeInfo; }
    ShapeInfo GetShapeInfo() const { return shape_; }

    T GetValue(const uint64_t offset, Site site = Site::Here()) const {
        const T stored = Read(offset, "GetValue", site);
        if constexpr (std::is_same_v<T, int4b_t>) {
            return int4b_t(stored.storage >> offset % 2 * 4);
        } else {
            return stored;
        }
    }
    void SetValue(const uint64_t offset, T value, Site site = Site::Here()) {
        if constexpr (std::is_same_v<T, int4b_t>) {
            const int shift = offset % 2 * 4;
            const uint8_t other = Read(offset, "SetValue", site).storage & 0xF0 >> shift;
            value.storage = other | value.storage << shift;
        }
        ascpy::model::WriteGm((*this)[offset].ref_, &value, sizeof(T), true, "SetValue", site);
    }
    T& operator()(const ascpy::model::SitedIndex<uint64_t> offset) const {
        Read(offset.value, "operator()", offset.site);
        return *GetPhyAddr(offset.value);
    }

    // The manual reserves rwMode, and has no mode yet that pins a tensor in L2.
    template <CacheRwMode rwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode mode) {
        ref_.bypasses_l2 = mode == CacheMode::CACHE_MODE_DISABLE;
    }

    // For the model alone.
    const ascpy::model::GmRef& ModelRef() const { return ref_; }

private:
    template <typename U>
    friend class GlobalTensor;

    T Read(uint64_t offset, const char* name, Site site) const {
        std::remove_const_t<T> value;
        ascpy::model::ReadGm((*this)[offset].ref_, &value, sizeof(T), true, name, site);
        return value;
    }

    ascpy::model::GmRef ref_;
    uint64_t size_ = 0;
    ShapeInfo shape_;
};

}  // namespace AscendC
