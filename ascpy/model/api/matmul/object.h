// A Matmul object without its template arguments. lib/matmul_intf.h has the vendor's names for it.
#pragma once

#include <cstdint>

#include "api/global_tensor.h"
#include "api/matmul/tiling.h"
#include "machine/local_ref.h"
#include "numeric/type_set.h"

namespace ascpy::model {

struct MatmulBuffers;
struct MatmulRequest;

struct MatmulKind {
    Type factors[2];
    bool may_transpose[2];
    Type result;
    Type bias;
    bool loads_many_steps;  // CFG_MDL
    bool is_served;         // or else the cube core calls it
};

// The cube core's part of a mixed kernel. It returns once its vector cores have signed off.
void ServeMatmuls(Site site);

// A vector core's part of a kernel with ASCENDC_CUBE_ONLY.
void LeaveMatmulToCube(Site site = Site::Here());

// A vector core is served for as long as this lives.
class MatmulClient {
public:
    MatmulClient(const void* workspace, bool uses_ssbuf, Site site = Site::Here());
    ~MatmulClient();
    MatmulClient(const MatmulClient&) = delete;
};

class MatmulObject {
public:
    enum class Wait : uint8_t { kNow, kLater, kNever };

    explicit MatmulObject(const MatmulKind& kind) : kind_(kind) {}

    void Init(const TCubeTiling& tiling, Site site);
    void SetFactor(int side, const GmRef& first, bool is_transposed, Site site);
    void SetBias(const GmRef* bias, Site site);
    void SetScale(uint64_t scale);
    void SetScales(const GmRef& scales);
    void SetWholeShape(int m, int n, int ka, int kb, int result_pitch, Site site);
    // -1 leaves a length as it is.
    void SetOwnShape(const char* name, int m, int n, int k, Site site);
    void SetHf32(bool enabled, int mode, Site site);

    bool Iterate(bool adds_to_last, Site site);
    // To one of `gm` and `ub`.
    void GetResult(const GmRef* gm, const LocalRef* ub, int atomic, bool is_dense, Site site);
    void IterateAll(const GmRef& dst, int atomic, bool is_dense, Wait wait, Site site);
    void IterateBatch(const GmRef& dst, uint32_t batch_a, uint32_t batch_b, bool is_dense,
                      Wait wait, Site site);
    void AwaitEarlier(const char* name, Site site);
    void End(Site site);

private:
    enum class Scaling : uint8_t { kNone, kScalar, kVector };
    struct Settings {
        GmRef factors[2], bias, scales;
        bool has_factor[2] = {}, is_transposed[2] = {}, has_bias = false;
        Scaling scaling = Scaling::kNone;
        uint64_t scale = 0;
        int64_t whole[2] = {}, whole_depth[2] = {}, result_pitch = 0;
        int64_t own[2] = {}, own_depth = 0;
    };

    void RequireTiling(const char* name, Site site) const;
    MatmulBuffers Buffers(bool has_scales) const;
    void CheckTiling(Site site) const;
    void Start(const char* name, Site site);
    int64_t Base(int side) const { return side == 0 ? tiling_.baseM : tiling_.baseN; }
    int64_t TilesAlong(int side) const { return (pass_.own[side] + Base(side) - 1) / Base(side); }
    int64_t FirstLine(int side) const;
    uint32_t Lines(int side) const;
    MatmulRequest Product(const char* name, bool adds_to_last, Site site) const;
    MatmulRequest Result(const char* name, const GmRef* gm, const LocalRef* ub, int atomic,
                         bool is_dense, Site site) const;
    void Submit(const MatmulRequest& request, bool starts_message) const;
    void SubmitAll(const char* name, const GmRef& dst, int atomic, bool is_first, uint64_t ticket,
                   bool is_last, Site site);
    uint64_t Ticket(const char* name, Wait wait, Site site) const;
    void Finish(const char* name, uint64_t ticket, Wait wait, Site site);

    MatmulKind kind_;
    TCubeTiling tiling_;
    Settings next_, pass_;  // a pass over the tiles keeps those that it starts with
    bool starts_anew_ = false;
    int64_t tile_ = -1;  // the latest of this pass
    bool has_sums_ = false;
    int hf32_mode_ = -1;
    uint64_t awaited_ = 0;  // the ticket of a call that did not wait
};

}  // namespace ascpy::model
