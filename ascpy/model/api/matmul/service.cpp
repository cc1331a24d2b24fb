#include "api/matmul/service.h"

#include "api/matmul/object.h"
#include "api/pipe.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

constexpr const char* kRegister = "REGIST_MATMUL_OBJ";
constexpr uint64_t kSystemWorkspaceBytes = 16 << 20;
// The cube core gets a turn after so many, so that a wrong length faults before it fills memory.
constexpr size_t kRequestsAtOnce = 1024;
constexpr Event kMessageSent{true, Pipe::kMte3, Pipe::kS};

void Answer(MatmulMailbox& mailbox, MatmulRequest& request) {
    Receive(request.sent, Pipe::kS, request.name, request.site);
    Receive(request.ub_is_free, Pipe::kFix, request.name, request.site);
    Perform(request);
    if (request.ticket != 0)
        Post(mailbox.answers[request.ticket], Pipe::kFix, request.name, request.site);
}

void CheckWorkspace(const void* workspace, Site site) {
    const GmRef ref = GmRefOf(workspace);
    if (ref.argument < 0) return;
    const GmArgument& argument = core->launch.arguments[ref.argument];
    if (argument.bytes >= kSystemWorkspaceBytes) return;
    Report(Fault::kOutOfBounds, site,
           "the Matmul API keeps its messages in the workspace, and argument '%s' has %" PRIu64
           " bytes\npass a workspace of %" PRIu64 " MiB",
           argument.name.c_str(), uint64_t{argument.bytes}, kSystemWorkspaceBytes >> 20);
}

}  // namespace

void Perform(const MatmulRequest& request) {
    if (const auto* product = std::get_if<TileProduct>(&request.work))
        core->cube->matmul.Multiply(*product, request.site);
    if (const auto* result = std::get_if<TileResult>(&request.work))
        core->cube->matmul.Store(*result, request.site);
}

void ServeMatmuls(Site site) {
    ApiCall call(site);
    const int vectors = core->launch.shape.vectors, own = core->index;
    if (vectors == 0) {
        Fatal(Fault::kDeadlock, site,
              "%s waits for requests from vector cores, and a cube kernel has none\n"
              "define ASCENDC_CUBE_ONLY before lib/matmul_intf.h, or declare the kernel "
              "__mix__(1, 2)",
              kRegister);
    }
    MatmulMailbox* const mailboxes = core->group.matmul_mailboxes;
    const Launch& launch = core->launch;
    int latest = vectors - 1;
    bool is_kept = false;
    // The vector core whose turn it is, or `vectors` once all have ended, or -1.
    const auto next = [&] {
        const auto has_ended = [&](int at) {
            return mailboxes[at].state == MatmulMailbox::kClosed && mailboxes[at].requests.empty();
        };
        if (is_kept && !has_ended(latest)) return mailboxes[latest].requests.empty() ? -1 : latest;
        for (int step = 1; step <= vectors; ++step) {
            if (!mailboxes[(latest + step) % vectors].requests.empty())
                return (latest + step) % vectors;
        }
        return has_ended(0) && has_ended(vectors - 1) ? vectors : -1;
    };
    const auto explain = [&]() -> std::string {
        for (int at = 0; at < vectors; ++at) {
            if (mailboxes[at].state != MatmulMailbox::kUnregistered) continue;
            return Format(
                "the cube core serves the Matmul API until its vector cores sign off, and %s "
                "never registers\nreach `%s` on every core, before any `return`",
                launch.NameOf(own + 1 + at).c_str(), kRegister);
        }
        return "";
    };
    while (true) {
        core->launch.scheduler.Await({[&] { return next() >= 0; }, std::cref(explain)}, site);
        if (next() == vectors) return;
        MatmulMailbox& mailbox = mailboxes[latest = next()];
        Answer(mailbox, mailbox.requests.front());
        is_kept = mailbox.requests.front().keeps_cube;
        mailbox.requests.pop_front();
        AbandonIfInterrupted();
    }
}

void LeaveMatmulToCube(Site site) { RunsOn(kCubeCore, kRegister, site); }

MatmulClient::MatmulClient(const void* workspace, bool uses_ssbuf, Site site) {
    ApiCall call(site);
    if (!core->launch.shape.is_mixed()) {
        Fatal(Fault::kDeadlock, site,
              "%s waits for a cube core, and a vector kernel has none\n"
              "declare the kernel __mix__(1, 2)",
              kRegister);
    }
    MatmulMailbox& mailbox = core->group.matmul_mailboxes[core->sub_block];
    if (mailbox.state != MatmulMailbox::kUnregistered) {
        Fatal(Fault::kDeadlock, site,
              "%s runs a second time, and the cube core serves only the first\n"
              "register every Matmul in one call",
              kRegister);
    }
    CheckWorkspace(workspace, site);
    mailbox.state = MatmulMailbox::kOpen;
    mailbox.uses_ssbuf = uses_ssbuf && core->launch.shape.vectors == 2;
    if (mailbox.uses_ssbuf) return;
    mailbox.event_id = FindEvent(kMessageSent, true, site);
    SetFlag(kMessageSent, mailbox.event_id, site);
}

MatmulClient::~MatmulClient() {
    MatmulMailbox& mailbox = core->group.matmul_mailboxes[core->sub_block];
    mailbox.state = MatmulMailbox::kClosed;
    if (!mailbox.uses_ssbuf) WaitFlag(kMessageSent, mailbox.event_id, core->last_site);
}

MatmulMailbox& OwnMailbox(const char* name, Site site) {
    MatmulMailbox& mailbox = core->group.matmul_mailboxes[core->sub_block];
    if (core->is_cube() || mailbox.state != MatmulMailbox::kOpen) {
        Fatal(Fault::kDeadlock, site,
              "%s sends a request that no cube core serves\ncall it after `%s`, in the same scope",
              name, kRegister);
    }
    return mailbox;
}

void SendRequest(const MatmulRequest& request, bool starts_message) {
    MatmulMailbox& mailbox = OwnMailbox(request.name, request.site);
    if (mailbox.requests.size() % kRequestsAtOnce == kRequestsAtOnce - 1)
        core->launch.scheduler.Yield(request.site);
    MatmulRequest& sent = mailbox.requests.emplace_back(request);
    const auto* result = std::get_if<TileResult>(&request.work);
    if (result && !result->gm) Post(sent.ub_is_free, Pipe::kV, request.name, request.site);
    if (!starts_message) return;
    if (mailbox.uses_ssbuf) return Post(sent.sent, Pipe::kS, request.name, request.site);
    WaitFlag(kMessageSent, mailbox.event_id, request.site);
    Post(sent.sent, Pipe::kMte3, request.name, request.site);
    SetFlag(kMessageSent, mailbox.event_id, request.site);
}

void AwaitAnswer(uint64_t ticket, Pipe pipe, const char* name, Site site) {
    auto& answers = OwnMailbox(name, site).answers;
    const auto explain = [&] {
        return Format(
            "%s waits for the cube core, which the group's other vector core keeps from its first "
            "Iterate\ncall `End` there before it waits for this core",
            name);
    };
    core->launch.scheduler.Await({[&] { return answers.count(ticket) != 0; }, explain}, site);
    Receive(answers[ticket], pipe, name, site);
    answers.erase(ticket);
}

}  // namespace ascpy::model
