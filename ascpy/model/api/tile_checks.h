// What a generated kernel's CPU build tells the model about its tile loops.
#pragma once

#include <cstdint>

#include "api/global_tensor.h"
#include "machine/site.h"

namespace ascpy::model {

// The same number for one byte, whichever argument leads to it.
int64_t ByteAddress(const GmRef& ref);

void NoteSharedValue(const void* value, uint32_t bytes, Site site);
void NoteTileAccess(const GmRef& ref, uint32_t element_bytes, int extent, bool writes, Site site);

}  // namespace ascpy::model

namespace ascpy_check {

using ascpy::model::Site;

// Unlike the device's, the model's pointers into two arguments are always far apart.
template <class T>
int64_t GmAddress(const AscendC::GlobalTensor<T>& tensor) {
    return ascpy::model::ByteAddress(tensor.ModelRef());
}

template <class T>
bool SameAddress(const AscendC::GlobalTensor<T>& first, const AscendC::GlobalTensor<T>& second) {
    return GmAddress(first) == GmAddress(second);
}

// The next loop's shares fit together only if every core has this value.
template <class T>
void SameOnCores(const T& value, Site site = Site::Here()) {
    ascpy::model::NoteSharedValue(&value, sizeof value, site);
}

template <class T>
void SameOnCores(const AscendC::GlobalTensor<T>& tensor, Site site = Site::Here()) {
    SameOnCores(GmAddress(tensor), site);
}

// `sharing` is a Sharing, and `length` that of a row, or 1.
void BeginTiles(int sharing, int64_t count, int64_t length, Site site = Site::Here());

// Lasts for one step, however that is left.
struct TileStep {
    TileStep(int64_t start, int64_t size, Site site = Site::Here());
    ~TileStep();
};

// `tensor[t]`, before its copy. `extent` has bit 0 if it varies by row, and bit 1 if by column.
template <class T>
void TileAccess(const AscendC::GlobalTensor<T>& tensor, int extent, bool writes,
                Site site = Site::Here()) {
    ascpy::model::NoteTileAccess(tensor.ModelRef(), sizeof(T), extent, writes, site);
}

// The next copy moves a tile. `kind` is a TileCopyKind; the rest is for the compiler.
void TileCopy(int family, int gm_depth, int ub_depth, int kind, Site site = Site::Here());

// The next copy is in a hand-written loop, and its argument shares memory with another.
void SharedCopy(int loop, int element_bits, Site site = Site::Here());

}  // namespace ascpy_check
