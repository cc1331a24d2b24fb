// asc IR, format 2
builtin.module {
  asc.func() <{symbol = "leaky_relu", kind = "kernel", core = "vector", arg_names = ["x", "y", "n", "slope"]}> (%x: !asc.gm_ptr<float32>, %y: !asc.gm_ptr<float32>, %n: !asc.scalar<int64>, %slope: !asc.scalar<float32>) {
    %0 = asc.constant() <{value = "float32"}> : !asc.dtype<float32>
    %1 = asc.constant() <{value = "VECIN"}> : !asc.enum<TPosition>
    %2 = asc.constant() <{value = 0}> : !asc.scalar<int64>
    %3 = asc.constant() <{value = 8192}> : !asc.scalar<int64>
    %4 = asc.constant() <{value = "VECOUT"}> : !asc.enum<TPosition>
    %5 = asc.constant() <{value = 32768}> : !asc.scalar<int64>
    %6 = asc.constant() <{value = 2}> : !asc.scalar<int64>
    %7 = asc.constant() <{value = 1}> : !asc.scalar<int64>
    %8 = asc.constant() <{value = "V_MTE2"}> : !asc.enum<HardEvent>
    %9 = asc.constant() <{value = "MTE3_V"}> : !asc.enum<HardEvent>
    %10 = asc.constant() <{value = 4096}> : !asc.scalar<int64>
    %11 = asc.constant() <{value = 4}> : !asc.scalar<int64>
    %12 = asc.constant() <{value = false}> : !asc.scalar<bool>
    %13 = asc.constant() <{value = "MTE2_V"}> : !asc.enum<HardEvent>
    %14 = asc.constant() <{value = "V_MTE3"}> : !asc.enum<HardEvent>
    %x_gm = asc.declare() as "x_gm" : !asc.global<float32> loc("flags.py":18:18)
    %y_gm = asc.declare() as "y_gm" : !asc.global<float32> loc("flags.py":18:38)
    asc.call(%x_gm, %x) <{callee = "set_global_buffer", keywords = []}> loc("flags.py":19:5)
    asc.call(%y_gm, %y) <{callee = "set_global_buffer", keywords = []}> loc("flags.py":20:5)
    %x_halves = asc.call(%0, %1, %2, %3) <{callee = "local_tensor", keywords = []}> as "x_halves" : !asc.local<float32, ub> loc("flags.py":21:16)
    %y_halves = asc.call(%0, %4, %5, %3) <{callee = "local_tensor", keywords = []}> as "y_halves" : !asc.local<float32, ub> loc("flags.py":22:16)
    asc.for(%2, %6, %7) <{direction = 1}> as "event_id" (%event_id: !asc.scalar<int64>) {
      asc.call(%8, %event_id) <{callee = "set_flag", keywords = []}> loc("flags.py":26:9)
      asc.call(%9, %event_id) <{callee = "set_flag", keywords = []}> loc("flags.py":27:9)
    } loc("flags.py":25:5)
    %15 = asc.call() <{callee = "get_block_idx", keywords = []}> : !asc.scalar<int64> loc("flags.py":30:25)
    %16 = asc.arith(%15, %10) <{operator = "mul"}> : !asc.scalar<int64> loc("flags.py":30:25)
    %17 = asc.call() <{callee = "get_block_num", keywords = []}> : !asc.scalar<int64> loc("flags.py":30:56)
    %18 = asc.arith(%17, %10) <{operator = "mul"}> : !asc.scalar<int64> loc("flags.py":30:56)
    %side = asc.var(%2) as "side" : !asc.place<!asc.scalar<int64>> loc("flags.py":30:5)
    asc.for(%16, %n, %18) <{direction = 1}> as "offset" (%offset: !asc.scalar<int64>) {
      %19 = asc.load(%side) : !asc.scalar<int64> loc("flags.py":30:5)
      %20 = asc.arith(%n, %offset) <{operator = "sub"}> : !asc.scalar<int64> loc("flags.py":31:27)
      %count = asc.arith(%10, %20) <{operator = "min"}> as "count" : !asc.scalar<int64> loc("flags.py":31:17)
      %21 = asc.arith(%count, %11) <{operator = "mul"}> : !asc.scalar<int64> loc("flags.py":32:40)
      %row = asc.call(%7, %21, %2, %2, %2) <{callee = "data_copy_ext_params", keywords = []}> as "row" : !asc.record<DataCopyExtParams> loc("flags.py":32:15)
      %22 = asc.arith(%19, %10) <{operator = "mul"}> : !asc.scalar<int64> loc("flags.py":33:37)
      %x_local = asc.offset(%x_halves, %22) as "x_local" : !asc.local<float32, ub> loc("flags.py":33:28)
      %23 = asc.arith(%19, %10) <{operator = "mul"}> : !asc.scalar<int64> loc("flags.py":33:62)
      %y_local = asc.offset(%y_halves, %23) as "y_local" : !asc.local<float32, ub> loc("flags.py":33:53)
      asc.call(%8, %19) <{callee = "wait_flag", keywords = []}> loc("flags.py":35:9)
      %24 = asc.offset(%x_gm, %offset) : !asc.global<float32> loc("flags.py":36:36)
      %25 = asc.call(%0, %12, %2, %2, %2) <{callee = "data_copy_pad_ext_params", keywords = []}> : !asc.record<DataCopyPadExtParams, float32> loc("flags.py":36:56)
      asc.call(%x_local, %24, %row, %25) <{callee = "data_copy_pad", keywords = []}> loc("flags.py":36:9)
      asc.call(%13, %19) <{callee = "set_flag", keywords = []}> loc("flags.py":37:9)
      asc.call(%13, %19) <{callee = "wait_flag", keywords = []}> loc("flags.py":39:9)
      asc.call(%9, %19) <{callee = "wait_flag", keywords = []}> loc("flags.py":40:9)
      asc.call(%y_local, %x_local, %slope, %count) <{callee = "leaky_relu", keywords = []}> loc("flags.py":41:9)
      asc.call(%8, %19) <{callee = "set_flag", keywords = []}> loc("flags.py":42:9)
      asc.call(%14, %19) <{callee = "set_flag", keywords = []}> loc("flags.py":43:9)
      asc.call(%14, %19) <{callee = "wait_flag", keywords = []}> loc("flags.py":45:9)
      %26 = asc.offset(%y_gm, %offset) : !asc.global<float32> loc("flags.py":46:27)
      asc.call(%26, %y_local, %row) <{callee = "data_copy_pad", keywords = []}> loc("flags.py":46:9)
      asc.call(%9, %19) <{callee = "set_flag", keywords = []}> loc("flags.py":47:9)
      %27 = asc.arith(%7, %19) <{operator = "sub"}> : !asc.scalar<int64> loc("flags.py":48:16)
      asc.store(%side, %27) loc("flags.py":48:9)
      %28 = asc.load(%side) : !asc.scalar<int64> loc("flags.py":48:9)
    } loc("flags.py":30:5)
    asc.for(%2, %6, %7) <{direction = 1}> as "event_id" (%event_id_1: !asc.scalar<int64>) {
      asc.call(%8, %event_id_1) <{callee = "wait_flag", keywords = []}> loc("flags.py":52:9)
      asc.call(%9, %event_id_1) <{callee = "wait_flag", keywords = []}> loc("flags.py":53:9)
    } loc("flags.py":51:5)
  } loc("flags.py":15:1)
}
