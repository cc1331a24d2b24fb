// In a mixed kernel, the cube core does the Matmul API's work for its vector cores, on request.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <variant>

#include "api/matmul/engine.h"
#include "checks/ordering_cores.h"

namespace ascpy::model {

struct MatmulRequest {
    // With neither a product nor a result, it only lets the cube core go.
    std::variant<std::monostate, TileProduct, TileResult> work;
    const char* name;
    Site site;
    // The cube core then takes requests from this vector core alone.
    bool keeps_cube;
    CoreSignal sent{};
    CoreSignal ub_is_free{};
    uint64_t ticket = 0;  // of its answer, if it gets one
};

struct MatmulMailbox {
    enum State : uint8_t { kUnregistered, kOpen, kClosed };

    State state = kUnregistered;
    bool uses_ssbuf = false;
    // Without it, a message is a copy from UB, and this MTE3_S flag is raised between copies.
    int event_id = 0;
    std::deque<MatmulRequest> requests;
    std::map<uint64_t, CoreSignal> answers;
    uint64_t tickets = 0;
};

// On the cube core.
void Perform(const MatmulRequest& request);

// These are for a vector core. Only the first request of a message costs a signal.
MatmulMailbox& OwnMailbox(const char* name, Site site);
void SendRequest(const MatmulRequest& request, bool starts_message);
void AwaitAnswer(uint64_t ticket, Pipe pipe, const char* name, Site site);

}  // namespace ascpy::model
