// asc IR, format 2
builtin.module {
  asc.func() <{symbol = "leaky_relu", kind = "kernel", core = "vector", arg_names = ["x", "y", "n", "slope"]}> (%x: !asc.gm_ptr<float32>, %y: !asc.gm_ptr<float32>, %n: !asc.scalar<int64>, %slope: !asc.scalar<float32>) {
    asc.init_soc_state() loc("flags.py":15:1)
    %0 = asc.constant() <{value = "Normal"}> : !asc.enum<PaddingMode>
    %1 = asc.constant() <{value = true}> : !asc.scalar<bool>
    %2 = asc.constant() <{value = "float32"}> : !asc.dtype<float32>
    %3 = asc.constant() <{value = "VECIN"}> : !asc.enum<TPosition>
    %4 = asc.constant() <{value = 0}> : !asc.scalar<int64>
    %5 = asc.constant() <{value = 8192}> : !asc.scalar<int64>
    %6 = asc.constant() <{value = "VECOUT"}> : !asc.enum<TPosition>
    %7 = asc.constant() <{value = 32768}> : !asc.scalar<int64>
    %8 = asc.constant() <{value = 2}> : !asc.scalar<int64>
    %9 = asc.constant() <{value = 1}> : !asc.scalar<int64>
    %10 = asc.constant() <{value = "V_MTE2"}> : !asc.enum<HardEvent>
    %11 = asc.constant() <{value = "MTE3_V"}> : !asc.enum<HardEvent>
    %12 = asc.constant() <{value = 4096}> : !asc.scalar<int64>
    %13 = asc.constant() <{value = 4}> : !asc.scalar<int64>
    %14 = asc.constant() <{value = false}> : !asc.scalar<bool>
    %15 = asc.constant() <{value = "MTE2_V"}> : !asc.enum<HardEvent>
    %16 = asc.constant() <{value = "V_MTE3"}> : !asc.enum<HardEvent>
    %x_gm = asc.declare() as "x_gm" : !asc.global<float32> loc("flags.py":18:18)
    %y_gm = asc.declare() as "y_gm" : !asc.global<float32> loc("flags.py":18:38)
    asc.set_global_buffer(%x_gm, %x) loc("flags.py":19:5)
    asc.set_global_buffer(%y_gm, %y) loc("flags.py":20:5)
    %x_halves = asc.local_tensor(%2, %3, %4, %5) as "x_halves" : !asc.local<float32, ub> loc("flags.py":21:16)
    %y_halves = asc.local_tensor(%2, %6, %7, %5) as "y_halves" : !asc.local<float32, ub> loc("flags.py":22:16)
    asc.for(%4, %8, %9) <{direction = 1}> as "event_id" (%event_id: !asc.scalar<int64>) {
      %17 = asc.convert(%event_id) <{mode = "checked"}> : !asc.scalar<int32> loc("flags.py":26:9)
      asc.set_flag(%10, %17) loc("flags.py":26:9)
      %18 = asc.convert(%event_id) <{mode = "checked"}> : !asc.scalar<int32> loc("flags.py":27:9)
      asc.set_flag(%11, %18) loc("flags.py":27:9)
    } loc("flags.py":25:5)
    %19 = asc.get_block_idx() : !asc.scalar<int64> loc("flags.py":30:25)
    %20 = asc.arith(%19, %12) <{operator = "mul"}> : !asc.scalar<int64> loc("flags.py":30:25)
    %21 = asc.get_block_num() : !asc.scalar<int64> loc("flags.py":30:56)
    %22 = asc.arith(%21, %12) <{operator = "mul"}> : !asc.scalar<int64> loc("flags.py":30:56)
    %side = asc.var(%4) as "side" : !asc.place<!asc.scalar<int64>> loc("flags.py":30:5)
    asc.for(%20, %n, %22) <{direction = 1}> as "offset" (%offset: !asc.scalar<int64>) {
      %23 = asc.load(%side) : !asc.scalar<int64> loc("flags.py":30:5)
      %24 = asc.arith(%n, %offset) <{operator = "sub"}> : !asc.scalar<int64> loc("flags.py":31:27)
      %count = asc.arith(%12, %24) <{operator = "min"}> as "count" : !asc.scalar<int64> loc("flags.py":31:17)
      %25 = asc.arith(%count, %13) <{operator = "mul"}> : !asc.scalar<int64> loc("flags.py":32:40)
      %26 = asc.convert(%25) <{mode = "checked"}> : !asc.scalar<uint32> loc("flags.py":32:15)
      %row = asc.data_copy_ext_params(%9, %26, %4, %4, %4) as "row" : !asc.record<DataCopyExtParams> loc("flags.py":32:15)
      %27 = asc.arith(%23, %12) <{operator = "mul"}> : !asc.scalar<int64> loc("flags.py":33:37)
      %x_local = asc.offset(%x_halves, %27) as "x_local" : !asc.local<float32, ub> loc("flags.py":33:28)
      %28 = asc.arith(%23, %12) <{operator = "mul"}> : !asc.scalar<int64> loc("flags.py":33:62)
      %y_local = asc.offset(%y_halves, %28) as "y_local" : !asc.local<float32, ub> loc("flags.py":33:53)
      %29 = asc.convert(%23) <{mode = "checked"}> : !asc.scalar<int32> loc("flags.py":35:9)
      asc.wait_flag(%10, %29) loc("flags.py":35:9)
      %30 = asc.offset(%x_gm, %offset) : !asc.global<float32> loc("flags.py":36:36)
      %31 = asc.constant() <{value = 0.0}> : !asc.scalar<float32> loc("flags.py":36:56)
      %32 = asc.data_copy_pad_ext_params(%2, %14, %4, %4, %31) : !asc.record<DataCopyPadExtParams, float32> loc("flags.py":36:56)
      asc.data_copy_pad_load_ext(%x_local, %30, %row, %32, %0) loc("flags.py":36:9)
      %33 = asc.convert(%23) <{mode = "checked"}> : !asc.scalar<int32> loc("flags.py":37:9)
      asc.set_flag(%15, %33) loc("flags.py":37:9)
      %34 = asc.convert(%23) <{mode = "checked"}> : !asc.scalar<int32> loc("flags.py":39:9)
      asc.wait_flag(%15, %34) loc("flags.py":39:9)
      %35 = asc.convert(%23) <{mode = "checked"}> : !asc.scalar<int32> loc("flags.py":40:9)
      asc.wait_flag(%11, %35) loc("flags.py":40:9)
      %36 = asc.convert(%count) <{mode = "checked"}> : !asc.scalar<int32> loc("flags.py":41:9)
      asc.leaky_relu_l2(%y_local, %x_local, %slope, %36, %1) loc("flags.py":41:9)
      %37 = asc.convert(%23) <{mode = "checked"}> : !asc.scalar<int32> loc("flags.py":42:9)
      asc.set_flag(%10, %37) loc("flags.py":42:9)
      %38 = asc.convert(%23) <{mode = "checked"}> : !asc.scalar<int32> loc("flags.py":43:9)
      asc.set_flag(%16, %38) loc("flags.py":43:9)
      %39 = asc.convert(%23) <{mode = "checked"}> : !asc.scalar<int32> loc("flags.py":45:9)
      asc.wait_flag(%16, %39) loc("flags.py":45:9)
      %40 = asc.offset(%y_gm, %offset) : !asc.global<float32> loc("flags.py":46:27)
      asc.data_copy_pad_store_ext(%40, %y_local, %row, %0) loc("flags.py":46:9)
      %41 = asc.convert(%23) <{mode = "checked"}> : !asc.scalar<int32> loc("flags.py":47:9)
      asc.set_flag(%11, %41) loc("flags.py":47:9)
      %42 = asc.arith(%9, %23) <{operator = "sub"}> : !asc.scalar<int64> loc("flags.py":48:16)
      asc.store(%side, %42) loc("flags.py":48:9)
    } loc("flags.py":30:5)
    asc.for(%4, %8, %9) <{direction = 1}> as "event_id" (%event_id_1: !asc.scalar<int64>) {
      %43 = asc.convert(%event_id_1) <{mode = "checked"}> : !asc.scalar<int32> loc("flags.py":52:9)
      asc.wait_flag(%10, %43) loc("flags.py":52:9)
      %44 = asc.convert(%event_id_1) <{mode = "checked"}> : !asc.scalar<int32> loc("flags.py":53:9)
      asc.wait_flag(%11, %44) loc("flags.py":53:9)
    } loc("flags.py":51:5)
    %45 = asc.constant() <{value = "PIPE_ALL"}> : !asc.enum<PipeID> loc("flags.py":15:1)
    asc.pipe_barrier(%45) loc("flags.py":15:1)
  } loc("flags.py":15:1)
}
