#include <algorithm>

#include "checks/fault.h"
#include "kernel_operator_list_tensor_intf.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

constexpr uint32_t kWordBytes = sizeof(uint64_t);

// A list without shapes still has one word where they would be.
uint64_t WordsOfMember(uint32_t rank) { return 1 + std::max<uint64_t>(rank, 1); }

[[noreturn]] void RefuseTable(const GmRef& table, Site site) {
    Fatal(Fault::kBadArgument, site,
          "ListTensorDesc is given %s, which is not a list of tensors\n"
          "pass a Python list of arrays for it, and add nothing to its address",
          table.argument < 0
              ? "an address outside every argument"
              : ("argument '" + core->launch.arguments[table.argument].name + "'").c_str());
}

}  // namespace

void ListMember::Require(const char* call, Site site) const {
    if (rank != 0) return;
    ApiCall guard(site);
    Fatal(Fault::kUninitialized, site,
          "%s is called on a TensorDesc that describes nothing\nfill it with `GetDesc` first",
          call);
}

uint64_t ListMember::Dimension(uint32_t offset, Site site) const {
    ApiCall call(site);
    Require("GetShape", site);
    if (offset >= rank) {
        Report(Fault::kOutOfBounds, site,
               "GetShape reads dimension %u of a tensor that has %u\nstay below `GetDim`", offset,
               rank);
    } else if (offset >= shape.capacity) {
        Report(Fault::kOutOfBounds, site,
               "this reads dimension %u, and the TensorDesc now has room for %u\n"
               "call `SetShapeAddr` before `GetDesc`, with room for every dimension",
               offset, shape.capacity);
    } else {
        return shape.words[offset];
    }
    return 0;
}

uint64_t TensorList::Word(uint64_t index, Site site) const {
    uint64_t word;
    ReadGm({table_.address + index * kWordBytes, table_.argument}, &word, kWordBytes, true,
           "ListTensorDesc", site);
    return word;
}

void TensorList::Decode(const void* data, uint32_t length, uint32_t count, Site site) {
    ApiCall call(site);
    table_ = GmRefOf(data);
    if (table_.argument < 0) RefuseTable(table_, site);
    const GmArgument& argument = core->launch.arguments[table_.argument];
    // Only the launch, or the kernel itself, knows the addresses that a table holds.
    if (!argument.is_list && !argument.written) RefuseTable(table_, site);
    const uint64_t start = table_.address - argument.window;
    const uint64_t words = start < argument.bytes ? (argument.bytes - start) / kWordBytes : 0;
    if (words < 4) RefuseTable(table_, site);
    const uint64_t offset = Word(0, site), head = Word(1, site);
    first_address_ = offset / kWordBytes;
    rank_ = static_cast<uint32_t>(head);
    const uint64_t each = WordsOfMember(rank_);
    if (offset % kWordBytes != 0 || first_address_ <= each || first_address_ >= words) {
        RefuseTable(table_, site);
    }
    // The first member gives the count, or else the last gives its own index.
    count_ = head >> 32 ? head >> 32 : (Word(first_address_ - each, site) >> 32) + 1;
    if (first_address_ != 1 + (rank_ ? count_ : 1) * each) RefuseTable(table_, site);
    const uint64_t bytes = offset + uint64_t{count_} * kWordBytes;
    if (length != UINT32_MAX && count != UINT32_MAX && (length != bytes || count != count_)) {
        Report(Fault::kBadArgument, site,
               "ListTensorDesc expects %u tensors in %u bytes, and the list has %u in %" PRIu64
               "\nleave the length and the number of shapes out",
               count, length, count_, bytes);
    }
}

uint32_t TensorList::Count(const char* call, Site site) const {
    if (count_ != 0) return count_;
    ApiCall guard(site);
    Fatal(Fault::kUninitialized, site,
          "%s is called on a ListTensorDesc that has no list\ncall `Init` on it first", call);
}

uint64_t TensorList::AddressOf(uint32_t index, const char* call, Site site) const {
    ApiCall guard(site);
    if (index >= Count(call, site)) {
        Fatal(Fault::kOutOfBounds, site,
              "%s asks for tensor %u of a list of %u\nstay below `GetSize`", call, index, count_);
    }
    return Word(first_address_ + index, site);
}

void TensorList::Describe(ListMember& member, uint32_t index, Site site) const {
    ApiCall call(site);
    member.address = AddressOf(index, "GetDesc", site);
    if (rank_ == 0) {
        Fatal(Fault::kBadArgument, site, "this list holds no shapes\nuse `GetDataPtr`");
    }
    if (member.shape.words == nullptr || rank_ > member.shape.capacity) {
        Fatal(Fault::kOutOfBounds, site,
              "GetDesc writes %u dimensions, and the TensorDesc has room for %u\n"
              "give it a longer array with `SetShapeAddr`",
              rank_, member.shape.words ? member.shape.capacity : 0);
    }
    member.rank = rank_;
    member.index = index;
    for (uint32_t i = 0; i < rank_; ++i) {
        member.shape.words[i] = Word(2 + index * WordsOfMember(rank_) + i, site);
    }
}

}  // namespace ascpy::model
