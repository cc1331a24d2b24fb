// RUN: ascpy opt %s -p check-ub-budget

// All of UB.
asc.func() <{symbol = "k", kind = "kernel", arg_names = []}> {
  %two = asc.constant() <{value = 2}> : !asc.scalar<int64>
  %len = asc.constant() <{value = 126976}> : !asc.scalar<int64>
  %pipe = asc.declare() : !asc.object<TPipe>
  %que = asc.declare() as "que" : !asc.object<TQue, VECIN, 1>
  asc.init_buffer_queue(%pipe, %que, %two, %len)
}
// CHECK: asc.init_buffer_queue(

// -----
// One byte more in each buffer.
asc.func() <{symbol = "k", kind = "kernel", arg_names = []}> {
  %two = asc.constant() <{value = 2}> : !asc.scalar<int64>
  %len = asc.constant() <{value = 126977}> : !asc.scalar<int64>
  %pipe = asc.declare() : !asc.object<TPipe>
  %que = asc.declare() as "que" : !asc.object<TQue, VECIN, 1>
  asc.init_buffer_queue(%pipe, %que, %two, %len)
}
// CHECK: error: the kernel takes 254,016 bytes of UB, and the limit is 253,952
// CHECK: que 254,016 bytes = 2 x 127,008 (line 7)
