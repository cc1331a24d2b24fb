// RUN: ascpy opt %s -p dead-code

// Unused values, variables that are never read and empty branches go; effects stay.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["n", "c", "x"]}> (%n: !asc.scalar<int64>, %c: !asc.scalar<bool>, %x: !asc.local<float32, ub>) {
  %sum = asc.arith(%n, %n) <{operator = "add"}> : !asc.scalar<int64>
  %v = asc.var() : !asc.place<!asc.scalar<int64>>
  asc.if(%c) {
    asc.store(%v, %sum)
  } {
  }
  %read = asc.local_get_value(%x, %n) : !asc.scalar<float32>
  %buf = asc.declare() : !asc.object<TBuf, VECCALC>
  %pipe = asc.declare() : !asc.object<TPipe>
  asc.sync_all()
}
// CHECK: asc.func
// CHECK-NEXT: asc.declare() : !asc.object<TPipe>
// CHECK-NEXT: asc.sync_all()
// CHECK-NEXT: }

// -----
// A function that nothing calls goes, and a `while` that may never end stays.
asc.func() <{symbol = "unused", kind = "helper", arg_names = []}> {
  asc.reset_mask()
}
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["c"]}> (%c: !asc.scalar<bool>) {
  asc.while() {
    asc.condition(%c)
  }
}
// CHECK-NOT: unused
// CHECK: symbol = "k"
// CHECK-NEXT: asc.while()
