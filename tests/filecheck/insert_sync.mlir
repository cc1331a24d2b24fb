// RUN: ascpy opt %s -p insert-sync

// Each pipe holds the buffer's mutex while it uses the buffer.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["g", "n"]}> (%g: !asc.global<float16>, %n: !asc.scalar<int64>) {
  asc.insert_sync()
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %size = asc.constant() <{value = 128}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  asc.for(%zero, %n, %one) <{direction = 1}> (%i: !asc.scalar<int64>) {
    %pos = asc.constant() <{value = "VECIN"}> : !asc.enum<TPosition>
    %t = asc.local_tensor(%half, %pos, %zero, %size) as "t" : !asc.local<float16, ub>
    asc.data_copy_load_count(%t, %g, %size)
    asc.abs_l2(%t, %t, %size, %yes)
  }
}
// CHECK: asc.mutex_lock([[LOADS:%[a-z0-9_]+]],
// CHECK-NEXT: asc.data_copy_load_count(
// CHECK-NEXT: asc.mutex_unlock([[LOADS]],
// CHECK-NEXT: asc.mutex_lock([[COMPUTES:%[a-z0-9_]+]],
// CHECK-NEXT: asc.abs_l2(
// CHECK-NEXT: asc.mutex_unlock([[COMPUTES]],

// -----
// A kernel that did not ask is left alone.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["g", "n"]}> (%g: !asc.global<float16>, %n: !asc.scalar<int64>) {
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %size = asc.constant() <{value = 128}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  asc.for(%zero, %n, %one) <{direction = 1}> (%i: !asc.scalar<int64>) {
    %pos = asc.constant() <{value = "VECIN"}> : !asc.enum<TPosition>
    %t = asc.local_tensor(%half, %pos, %zero, %size) as "t" : !asc.local<float16, ub>
    asc.data_copy_load_count(%t, %g, %size)
    asc.abs_l2(%t, %t, %size, %yes)
  }
}
// CHECK: asc.func
// CHECK-NOT: asc.mutex_lock

// -----
// A loop that may not run is locked as a whole, so no wait depends on it.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "n"]}> (%x: !asc.gm_ptr<float16>, %n: !asc.scalar<int64>) {
  asc.insert_sync()
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %size = asc.constant() <{value = 128}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  %pos = asc.constant() <{value = "VECIN"}> : !asc.enum<TPosition>
  %g = asc.declare() : !asc.global<float16>
  asc.set_global_buffer(%g, %x)
  %t = asc.local_tensor(%half, %pos, %zero, %size) as "t" : !asc.local<float16, ub>
  asc.data_copy_load_count(%t, %g, %size)
  asc.for(%zero, %n, %one) <{direction = 1}> (%i: !asc.scalar<int64>) {
    asc.abs_l2(%t, %t, %size, %yes)
  }
}
// CHECK: asc.mutex_unlock(
// CHECK-NEXT: asc.mutex_lock(
// CHECK-NEXT: asc.for(
// CHECK-NEXT: asc.abs_l2(
// CHECK-NEXT: }
// CHECK-NEXT: asc.mutex_unlock(

// -----
// No mutex is held across a jump.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "n"]}> (%x: !asc.gm_ptr<float16>, %n: !asc.scalar<int64>) {
  asc.insert_sync()
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %size = asc.constant() <{value = 128}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %yes = asc.constant() <{value = true}> : !asc.scalar<bool>
  %pos = asc.constant() <{value = "VECIN"}> : !asc.enum<TPosition>
  %g = asc.declare() : !asc.global<float16>
  asc.set_global_buffer(%g, %x)
  %t = asc.local_tensor(%half, %pos, %zero, %size) as "t" : !asc.local<float16, ub>
  asc.data_copy_load_count(%t, %g, %size)
  asc.abs_l2(%t, %t, %size, %yes)
  asc.if(%yes) {
    asc.return()
  } {
  }
  asc.abs_l2(%t, %t, %size, %yes)
}
// CHECK: asc.abs_l2(
// CHECK-NEXT: asc.mutex_unlock(
// CHECK-NEXT: asc.if(
// CHECK: asc.mutex_lock(
// CHECK-NEXT: asc.abs_l2(

// -----
// Stores that move on by their length need no order.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "n"]}> (%x: !asc.gm_ptr<float16>, %n: !asc.scalar<int64>) {
  asc.insert_sync()
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %size = asc.constant() <{value = 128}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %pos = asc.constant() <{value = "VECIN"}> : !asc.enum<TPosition>
  %g = asc.declare() : !asc.global<float16>
  asc.set_global_buffer(%g, %x)
  %t = asc.local_tensor(%half, %pos, %zero, %size) as "t" : !asc.local<float16, ub>
  asc.for(%zero, %n, %size) <{direction = 1}> (%i: !asc.scalar<int64>) {
    %at = asc.offset(%g, %i) : !asc.global<float16>
    asc.data_copy_store_count(%at, %t, %size)
  }
}
// CHECK: asc.for(
// CHECK-NOT: asc.pipe_barrier

// -----
// Stores that overlap do.
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["x", "n"]}> (%x: !asc.gm_ptr<float16>, %n: !asc.scalar<int64>) {
  asc.insert_sync()
  %zero = asc.constant() <{value = 0}> : !asc.scalar<int64>
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %size = asc.constant() <{value = 128}> : !asc.scalar<int64>
  %half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>
  %pos = asc.constant() <{value = "VECIN"}> : !asc.enum<TPosition>
  %g = asc.declare() : !asc.global<float16>
  asc.set_global_buffer(%g, %x)
  %t = asc.local_tensor(%half, %pos, %zero, %size) as "t" : !asc.local<float16, ub>
  asc.for(%zero, %n, %one) <{direction = 1}> (%i: !asc.scalar<int64>) {
    %at = asc.offset(%g, %i) : !asc.global<float16>
    asc.data_copy_store_count(%at, %t, %size)
  }
}
// CHECK: asc.pipe_barrier(
// CHECK-NEXT: asc.data_copy_store_count(
