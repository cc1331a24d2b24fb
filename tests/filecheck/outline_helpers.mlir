// RUN: ascpy opt %s -p outline-helpers

// Equal copies become one function, which takes what it captured; another body gets its own.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "y", "n"]}> (%x: !asc.local<float16, ub>, %y: !asc.local<float16, ub>, %n: !asc.scalar<int32>) {
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  asc.helper(%x) <{symbol = "step", arg_names = ["t"]}> {
    asc.abs_l2(%x, %x, %n, %yes)
  }
  asc.helper(%y) <{symbol = "step", arg_names = ["t"]}> {
    asc.abs_l2(%y, %y, %n, %yes)
  }
  asc.helper(%x) <{symbol = "step", arg_names = ["t"]}> {
    asc.exp_l2(%x, %x, %n, %yes)
  }
}
// CHECK: symbol = "step", kind = "helper", core = "vector", arg_names = ["t", "n"]
// CHECK-NEXT: asc.constant() <{value = true}>
// CHECK-NEXT: asc.abs_l2(
// CHECK: symbol = "step.2", kind = "helper"
// CHECK: asc.exp_l2(
// CHECK: symbol = "k"
// CHECK-NEXT: asc.invoke(%x, %n) <{symbol = "step"}>
// CHECK-NEXT: asc.invoke(%y, %n) <{symbol = "step"}>
// CHECK-NEXT: asc.invoke(%x, %n) <{symbol = "step.2"}>
