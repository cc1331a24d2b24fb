// RUN: ascpy opt %s -p resolve-overloads

// The arguments pick the form, and the default is filled in.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "n", "p"]}> (%x: !asc.local<float16, ub>, %n: !asc.scalar<uint8>, %p: !asc.record<BinaryRepeatParams>) {
  asc.call(%x, %x, %x, %n) <{callee = "add", keywords = []}>
  asc.call(%x, %x, %x, %n, %n, %p) <{callee = "add", keywords = []}>
  %bits = asc.list(%n, %n) : !asc.plain<list>
  asc.call(%x, %x, %x, %bits, %n, %p) <{callee = "add", keywords = []}>
}
// CHECK: [[TRUE:%.+]] = asc.constant() <{value = true}>
// CHECK-NEXT: asc.add_l2(%x, %x, %x, %n, [[TRUE]])
// CHECK: asc.add_l0(%x, %x, %x, %n, %n, %p, %{{[0-9]+}})
// CHECK: [[BITS:%.+]] = asc.list(%n, %n)
// CHECK: asc.add_l1(%x, %x, %x, [[BITS]], %n, %p, %{{[0-9]+}})
// CHECK-NOT: asc.call

// -----
// Keywords go to their places, a scalar takes the tensor's dtype, and narrowing is checked.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "y", "n"]}> (%x: !asc.local<float16, ub>, %y: !asc.local<float16, ub>, %n: !asc.scalar<int64>) {
  %two = asc.constant() <{value = 2}> : !asc.scalar<int64>
  asc.call(%y, %n, %two, %x) <{callee = "muls", keywords = ["count", "scalar", "src"]}>
}
// CHECK: [[TWO:%.+]] = asc.constant() <{value = 2.0}> : !asc.scalar<float16>
// CHECK-NEXT: [[N:%.+]] = asc.convert(%n) <{mode = "checked"}> : !asc.scalar<int32>
// CHECK: asc.muls_l2(%y, %x, [[TWO]], [[N]],

// -----
// A call that fits no form.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x"]}> (%x: !asc.local<float16, ub>) {
  asc.call(%x, %x, %x) <{callee = "add", keywords = []}>
}
// CHECK: input.mlir:3:3: error: no form of asc.add takes these arguments: count is missing
// CHECK: The forms are:
// CHECK: fix: the nearest form is asc.add(dst, src0, src1, count

// -----
// A dtype that the operation lacks.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "n"]}> (%x: !asc.local<int8, ub>, %n: !asc.scalar<int64>) {
  asc.call(%x, %x, %n) <{callee = "exp", keywords = []}>
}
// CHECK: error: asc.exp does not take int8
// CHECK: fix: use float16 or float32
