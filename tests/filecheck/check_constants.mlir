// RUN: ascpy opt %s -p check-constants

// What is right, or unknown, is left alone.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["ub", "gm", "n"]}> (%ub: !asc.local<float32, ub>, %gm: !asc.global<float32>, %n: !asc.scalar<uint32>) {
  %eight = asc.constant() <{value = 8}> : !asc.scalar<int64>
  asc.data_copy_load_count(%ub, %gm, %eight)
  asc.data_copy_load_count(%ub, %gm, %n)
}
// CHECK: asc.data_copy_load_count(%ub, %gm, %0)
// CHECK-NEXT: asc.data_copy_load_count(%ub, %gm, %n)

// -----
// Part of a block.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["ub", "gm"]}> (%ub: !asc.local<float32, ub>, %gm: !asc.global<float32>) {
  %seven = asc.constant() <{value = 7}> : !asc.scalar<int64>
  asc.data_copy_load_count(%ub, %gm, %seven)
}
// CHECK: error: data_copy moves whole 32-byte blocks, and would round these 28 bytes down

// -----
// A field's width.
asc.func() <{symbol = "k", kind = "kernel", arg_names = []}> {
  %wide = asc.constant() <{value = 256}> : !asc.scalar<int64>
  %p = asc.unary_repeat_params(%wide, %wide, %wide, %wide) : !asc.record<UnaryRepeatParams>
}
// CHECK: error: dst_rep_stride of asc.UnaryRepeatParams is 256

// -----
// A cast's mode.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "y", "n"]}> (%x: !asc.local<float16, ub>, %y: !asc.local<float32, ub>, %n: !asc.scalar<int64>) {
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  %mode = asc.constant() <{value = "CAST_RINT"}> : !asc.enum<RoundMode>
  asc.cast_l2(%y, %x, %mode, %n, %yes)
}
// CHECK: error: the Ascend 950 cannot cast float16 to float32 with CAST_RINT
// CHECK: fix: use CAST_NONE

// -----
// A mask that `lower-masks` has not seen.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x"]}> (%x: !asc.local<float16, ub>) {
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %eight = asc.constant() <{value = 8}> : !asc.scalar<int64>
  %p = asc.unary_repeat_params(%one, %one, %eight, %eight) : !asc.record<UnaryRepeatParams>
  %bits = asc.list(%one) : !asc.plain<list>
  asc.abs_l1(%x, %x, %bits, %one, %p, %yes)
}
// CHECK: asc.abs_l1(

// -----
// A distribution for another width.
asc.func() <{symbol = "f", kind = "vf", arg_names = ["src"]}> (%src: !asc.ub_ptr<float32>) {
  %r = asc.declare() : !asc.reg<float32>
  %dist = asc.constant() <{value = "DIST_BRC_B16"}> : !asc.enum<LoadDist>
  asc.reg_load_align(%r, %src, %dist)
}
// CHECK: error: DIST_BRC_B16 does not suit float32
