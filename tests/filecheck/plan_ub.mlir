// RUN: ascpy opt %s -p plan-ub

// A streamed tensor gets two addresses.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["g", "n"]}> (%g: !asc.global<float16>, %n: !asc.scalar<int64>) {
  asc.insert_sync()
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %size = asc.constant() <{value = 128}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  asc.for(%zero, %n, %one) <{direction = 1}> (%i: !asc.scalar<int64>) {
    %t = asc.local_tensor_auto(%half, %size) as "t" : !asc.local<float16, ub>
    asc.streamed(%t)
    asc.data_copy_load_count(%t, %g, %size)
    asc.abs_l2(%t, %t, %size, %yes)
  }
}
// CHECK: %t = asc.local_tensor(
// CHECK-NEXT: asc.double_buffered(%t,

// -----
// Or one, where two do not fit.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["g", "n"]}> (%g: !asc.global<float16>, %n: !asc.scalar<int64>) {
  asc.insert_sync()
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %size = asc.constant() <{value = 100000}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  asc.for(%zero, %n, %one) <{direction = 1}> (%i: !asc.scalar<int64>) {
    %t = asc.local_tensor_auto(%half, %size) as "t" : !asc.local<float16, ub>
    asc.streamed(%t)
    asc.data_copy_load_count(%t, %g, %size)
    asc.abs_l2(%t, %t, %size, %yes)
  }
}
// CHECK: %t = asc.local_tensor(
// CHECK-NOT: asc.double_buffered

// -----
// Not even one fits.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["g", "n"]}> (%g: !asc.global<float16>, %n: !asc.scalar<int64>) {
  asc.insert_sync()
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %size = asc.constant() <{value = 200000}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  %t = asc.local_tensor_auto(%half, %size) as "t" : !asc.local<float16, ub>
  asc.data_copy_load_count(%t, %g, %size)
  asc.abs_l2(%t, %t, %size, %yes)
}
// CHECK: error: {{.*}}253,952

// -----
// A tensor takes the place of one that is no longer used.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "n"]}> (%x: !asc.gm_ptr<float16>, %n: !asc.scalar<int64>) {
  asc.insert_sync()
  %size = asc.constant() <{value = 128}> : !asc.scalar<int64>
  %big = asc.constant() <{value = 100000}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %g = asc.declare() : !asc.global<float16>
  asc.set_global_buffer(%g, %x)
  %a = asc.local_tensor_auto(%half, %big) as "a" : !asc.local<float16, ub>
  %b = asc.local_tensor_auto(%half, %big) as "b" : !asc.local<float16, ub>
  asc.data_copy_load_count(%a, %g, %size)
  asc.data_copy_load_count(%b, %g, %size)
}
// CHECK: %a = asc.local_tensor({{%[a-z0-9_]+}}, {{%[a-z0-9_]+}}, [[ADDRESS:%[a-z0-9_]+]],
// CHECK: %b = asc.local_tensor({{%[a-z0-9_]+}}, {{%[a-z0-9_]+}}, [[ADDRESS]],

// -----
// The largest tile becomes a constant: half of UB, as the tensor is doubled.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "n"]}> (%x: !asc.gm_ptr<float16>, %n: !asc.scalar<int64>) {
  asc.insert_sync()
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %size = asc.constant() <{value = 128}> : !asc.scalar<int64>
  %big = asc.constant() <{value = 100000}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %g = asc.declare() : !asc.global<float16>
  asc.set_global_buffer(%g, %x)
  %tile = asc.largest_tile(%size, %big) : !asc.scalar<int64>
  asc.for(%zero, %n, %one) <{direction = 1}> (%i: !asc.scalar<int64>) {
    %t = asc.local_tensor_auto(%half, %tile) as "t" : !asc.local<float16, ub>
    asc.streamed(%t)
    asc.data_copy_load_count(%t, %g, %tile)
  }
}
// CHECK: [[TILE:%[a-z0-9_]+]] = asc.constant() <{value = 63488}> : !asc.scalar<int64>
// CHECK-NOT: asc.largest_tile
// CHECK: asc.data_copy_load_count(%t, {{%[a-z0-9_]+}}, [[TILE]])
