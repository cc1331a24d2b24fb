// RUN: ascpy opt %s -p double-buffer

// A tensor that each step loads anew may alternate.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["g", "n"]}> (%g: !asc.global<float16>, %n: !asc.scalar<int64>) {
  asc.insert_sync()
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %size = asc.constant() <{value = 128}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  asc.for(%zero, %n, %one) <{direction = 1}> (%i: !asc.scalar<int64>) {
    %t = asc.local_tensor_auto(%half, %size) as "t" : !asc.local<float16, ub>
    asc.data_copy_load_count(%t, %g, %size)
    asc.abs_l2(%t, %t, %size, %yes)
  }
}
// CHECK: %t = asc.local_tensor_auto(
// CHECK-NEXT: asc.streamed(%t)

// -----
// One that is loaded once may not.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["g", "n"]}> (%g: !asc.global<float16>, %n: !asc.scalar<int64>) {
  asc.insert_sync()
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %size = asc.constant() <{value = 128}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  %t = asc.local_tensor_auto(%half, %size) as "t" : !asc.local<float16, ub>
  asc.data_copy_load_count(%t, %g, %size)
  asc.abs_l2(%t, %t, %size, %yes)
}
// CHECK: asc.func
// CHECK-NOT: asc.streamed

// -----
// One from before the loop moves into it, if each step writes all that it reads.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "n"]}> (%x: !asc.gm_ptr<float16>, %n: !asc.scalar<int64>) {
  asc.insert_sync()
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %size = asc.constant() <{value = 128}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  %g = asc.declare() : !asc.global<float16>
  asc.set_global_buffer(%g, %x)
  %t = asc.local_tensor_auto(%half, %size) as "t" : !asc.local<float16, ub>
  asc.for(%zero, %n, %one) <{direction = 1}> (%i: !asc.scalar<int64>) {
    asc.data_copy_load_count(%t, %g, %size)
    asc.abs_l2(%t, %t, %size, %yes)
  }
}
// CHECK: asc.for(
// CHECK-NEXT: %t = asc.local_tensor_auto(
// CHECK-NEXT: asc.streamed(%t)

// -----
// It stays if a step reads what the last one loaded.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "n"]}> (%x: !asc.gm_ptr<float16>, %n: !asc.scalar<int64>) {
  asc.insert_sync()
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %size = asc.constant() <{value = 128}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  %g = asc.declare() : !asc.global<float16>
  asc.set_global_buffer(%g, %x)
  %t = asc.local_tensor_auto(%half, %size) as "t" : !asc.local<float16, ub>
  asc.for(%zero, %n, %one) <{direction = 1}> (%i: !asc.scalar<int64>) {
    asc.abs_l2(%t, %t, %size, %yes)
    asc.data_copy_load_count(%t, %g, %size)
  }
}
// CHECK: %t = asc.local_tensor_auto(
// CHECK-NEXT: asc.for(
// CHECK-NOT: asc.streamed
