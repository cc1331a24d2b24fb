// ListTensorDesc and TensorDesc, which read a list of tensors from one argument.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernel_operator.h"

namespace ascpy::model {

// Where a TensorDesc keeps dimensions. An array tells its length; a pointer is taken on trust.
struct ShapeStorage {
    ShapeStorage() {}
    template <size_t kLength>
    ShapeStorage(uint64_t (&array)[kLength]) : words(array), capacity(kLength) {}
    template <typename Word>
    ShapeStorage(Word* const& pointer) : words(pointer), capacity(UINT32_MAX) {}

    uint64_t* words = nullptr;
    uint32_t capacity = 0;
};

// A TensorDesc without its element type.
struct ListMember {
    void Require(const char* call, Site site) const;
    uint64_t Dimension(uint32_t offset, Site site) const;

    ShapeStorage shape;
    uint32_t rank = 0;
    uint32_t index = 0;
    uint64_t address = 0;
};

// In 64-bit words: the byte offset of the addresses; for each member its rank and its dimensions;
// then each member's address.
class TensorList {
public:
    void Decode(const void* data, uint32_t length, uint32_t count, Site site);
    uint64_t AddressOf(uint32_t index, const char* call, Site site) const;
    void Describe(ListMember& member, uint32_t index, Site site) const;
    uint32_t Count(const char* call, Site site) const;

private:
    uint64_t Word(uint64_t index, Site site) const;

    GmRef table_;
    uint64_t first_address_ = 0;
    uint32_t rank_ = 0;
    uint32_t count_ = 0;
};

}  // namespace ascpy::model

namespace AscendC {

template <class T>
class TensorDesc {
    using Site = ascpy::model::Site;

public:
    void SetShapeAddr(ascpy::model::ShapeStorage shapePtr) { member_.shape = shapePtr; }
    uint64_t GetDim() { return member_.rank; }
    uint64_t GetIndex() { return member_.index; }
    uint64_t GetShape(uint32_t offset, Site site = Site::Here()) {
        return member_.Dimension(offset, site);
    }
    T* GetDataPtr() { return reinterpret_cast<T*>(member_.address); }
    GlobalTensor<T> GetDataObj(Site site = Site::Here()) {
        member_.Require("GetDataObj", site);
        // The device library gives the tensor its size in bytes, where elements are meant.
        uint32_t size = sizeof(T);
        for (uint32_t i = 0; i < member_.rank; ++i) size *= member_.Dimension(i, site);
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(GetDataPtr(), size);
        return tensor;
    }

private:
    friend class ListTensorDesc;
    ascpy::model::ListMember member_;
};

class ListTensorDesc {
    using Site = ascpy::model::Site;

public:
    ListTensorDesc() {}
    ListTensorDesc(void* data, uint32_t length = UINT32_MAX, uint32_t shapeSize = UINT32_MAX,
                   Site site = Site::Here()) {
        Init(data, length, shapeSize, site);
    }
    void Init(void* data, uint32_t length = UINT32_MAX, uint32_t shapeSize = UINT32_MAX,
              Site site = Site::Here()) {
        list_.Decode(data, length, shapeSize, site);
    }
    template <class T>
    void GetDesc(TensorDesc<T>& desc, uint32_t index, Site site = Site::Here()) {
        list_.Describe(desc.member_, index, site);
    }
    template <class T>
    T* GetDataPtr(uint32_t index, Site site = Site::Here()) {
        return reinterpret_cast<T*>(list_.AddressOf(index, "GetDataPtr", site));
    }
    uint32_t GetSize(Site site = Site::Here()) { return list_.Count("GetSize", site); }

private:
    ascpy::model::TensorList list_;
};

}  // namespace AscendC
