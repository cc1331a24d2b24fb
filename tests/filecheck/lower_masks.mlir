// RUN: ascpy opt %s -p lower-masks

// A prefix becomes a continuous mask, and any other bit mask gets an array.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x"]}> (%x: !asc.local<float16, ub>) {
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %eight = asc.constant() <{value = 8}> : !asc.scalar<int64>
  %p = asc.unary_repeat_params(%one, %one, %eight, %eight) : !asc.record<UnaryRepeatParams>
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %seven = asc.constant() <{value = 7}> : !asc.scalar<int64>
  %prefix = asc.list(%seven, %zero) : !asc.plain<list>
  asc.abs_l1(%x, %x, %prefix, %one, %p, %yes)
  %other = asc.list(%eight, %zero) : !asc.plain<list>
  asc.exp_l1(%x, %x, %other, %one, %p, %yes)
}
// CHECK: [[LANES:%.+]] = asc.constant() <{value = 3}>
// CHECK-NEXT: asc.abs_l0(%x, %x, [[LANES]],
// CHECK: %mask = asc.var({{.*}}) as "mask" : !asc.place<!asc.array<!asc.scalar<uint64>, 2>>
// CHECK-NEXT: asc.exp_l1(%x, %x, %mask,

// -----
// A full, dense mask becomes a count, but not in counter mode.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x"]}> (%x: !asc.local<float16, ub>) {
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %eight = asc.constant() <{value = 8}> : !asc.scalar<int64>
  %p = asc.unary_repeat_params(%one, %one, %eight, %eight) : !asc.record<UnaryRepeatParams>
  %full = asc.constant() <{value = 128}> : !asc.scalar<int64>
  asc.abs_l0(%x, %x, %full, %eight, %p, %yes)
  asc.set_mask_count()
  asc.exp_l0(%x, %x, %full, %eight, %p, %yes)
}
// CHECK: [[COUNT:%.+]] = asc.constant() <{value = 1024}>
// CHECK-NEXT: asc.abs_l2(%x, %x, [[COUNT]],
// CHECK: asc.exp_l0(

// -----
// A call on the mask state gets the placeholder, and keeps the bit mask that feeds it.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x"]}> (%x: !asc.local<float16, ub>) {
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %eight = asc.constant() <{value = 8}> : !asc.scalar<int64>
  %p = asc.unary_repeat_params(%one, %one, %eight, %eight) : !asc.record<UnaryRepeatParams>
  %no = asc.constant() <{value = false}> : !asc.scalar<bool>
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %prefix = asc.list(%one, %zero) : !asc.plain<list>
  asc.abs_l1(%x, %x, %prefix, %one, %p, %yes)
  asc.exp_l1(%x, %x, %prefix, %one, %p, %no)
}
// CHECK: asc.abs_l1(
// CHECK-NEXT: [[STATE:%.+]] = asc.mask_placeholder()
// CHECK-NEXT: asc.exp_l0(%x, %x, [[STATE]],

// -----
// More than 255 repeats are split.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "y"]}> (%x: !asc.local<float16, ub>, %y: !asc.local<float16, ub>) {
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %eight = asc.constant() <{value = 8}> : !asc.scalar<int64>
  %p = asc.unary_repeat_params(%one, %one, %eight, %eight) : !asc.record<UnaryRepeatParams>
  %many = asc.constant() <{value = 300}> : !asc.scalar<int64>
  asc.abs_l0(%y, %x, %eight, %many, %p, %yes)
}
// CHECK: [[FIRST:%.+]] = asc.constant() <{value = 255}>
// CHECK-NEXT: asc.abs_l0(%y, %x, %{{[0-9]+}}, [[FIRST]],
// CHECK-NEXT: [[REST:%.+]] = asc.constant() <{value = 45}>
// CHECK-NEXT: [[DONE:%.+]] = asc.constant() <{value = 32640}>
// CHECK-NEXT: [[Y:%.+]] = asc.offset(%y, [[DONE]])
// CHECK: [[X:%.+]] = asc.offset(%x,
// CHECK-NEXT: asc.abs_l0([[Y]], [[X]], %{{[0-9]+}}, [[REST]],

// -----
// An oversized mask is clamped.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "p"]}> (%x: !asc.local<float32, ub>, %p: !asc.record<UnaryRepeatParams>) {
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %wide = asc.constant() <{value = 100}> : !asc.scalar<int64>
  asc.abs_l0(%x, %x, %wide, %one, %p, %yes)
}
// CHECK-DAG: warning: a mask of 100 is clamped to the 64 lanes
// CHECK-DAG: asc.constant() <{value = 64}>

// -----
// A bit mask has two words.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x"]}> (%x: !asc.local<float16, ub>) {
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %eight = asc.constant() <{value = 8}> : !asc.scalar<int64>
  %p = asc.unary_repeat_params(%one, %one, %eight, %eight) : !asc.record<UnaryRepeatParams>
  %bits = asc.list(%one) : !asc.plain<list>
  asc.abs_l1(%x, %x, %bits, %one, %p, %yes)
}
// CHECK: error: a bit mask has two 64-bit words, not 1
