// RUN: ascpy opt %s -p init-soc-state

// No TPipe.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["ub", "gm", "n"]}> (%ub: !asc.local<float32, ub>, %gm: !asc.global<float32>, %n: !asc.scalar<uint32>) {
  asc.data_copy_load_count(%ub, %gm, %n)
}
// CHECK: asc.func
// CHECK-NEXT: asc.init_soc_state()
// CHECK-NEXT: asc.data_copy_load_count

// -----
// A TPipe does it.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["ub", "gm", "n"]}> (%ub: !asc.local<float32, ub>, %gm: !asc.global<float32>, %n: !asc.scalar<uint32>) {
  %pipe = asc.declare() : !asc.object<TPipe>
  asc.data_copy_load_count(%ub, %gm, %n)
}
// CHECK: asc.func
// CHECK-NOT: asc.init_soc_state

// -----
// Work before the TPipe.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["ub", "gm", "n"]}> (%ub: !asc.local<float32, ub>, %gm: !asc.global<float32>, %n: !asc.scalar<uint32>) {
  asc.data_copy_load_count(%ub, %gm, %n)
  %pipe = asc.declare() : !asc.object<TPipe>
}
// CHECK: asc.func
// CHECK-NEXT: asc.init_soc_state()

// -----
// The kernel does it itself.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["ub", "gm", "n"]}> (%ub: !asc.local<float32, ub>, %gm: !asc.global<float32>, %n: !asc.scalar<uint32>) {
  asc.init_soc_state()
  asc.data_copy_load_count(%ub, %gm, %n)
}
// CHECK: asc.init_soc_state()
// CHECK-NOT: asc.init_soc_state
