// asc IR, format 2
builtin.module {
  asc.func() <{symbol = "axpy_tile", kind = "vf", core = "vector", arg_names = ["out", "x", "y", "a", "count"]}> (%out: !asc.ub_ptr<float32>, %x: !asc.ub_ptr<float32>, %y: !asc.ub_ptr<float32>, %a: !asc.scalar<float32>, %count: !asc.scalar<int32>) {
    %0 = asc.constant() <{value = "ZEROING"}> : !asc.enum<MaskMergeMode>
    %1 = asc.constant() <{value = "float32"}> : !asc.dtype<float32>
    %2 = asc.constant() <{value = 63}> : !asc.scalar<int32>
    %3 = asc.constant() <{value = 64}> : !asc.scalar<int32>
    %4 = asc.constant() <{value = 0}> : !asc.scalar<uint16>
    %5 = asc.constant() <{value = 1}> : !asc.scalar<uint16>
    %6 = asc.constant() <{value = "DIST_NORM"}> : !asc.enum<LoadDist>
    %7 = asc.constant() <{value = "DIST_NORM"}> : !asc.enum<StoreDist>
    %8 = asc.convert(%count) <{mode = "exact"}> : !asc.scalar<uint32> loc("axpy.py":8:5)
    %9 = asc.var(%8) : !asc.place<!asc.scalar<uint32>> loc("axpy.py":8:5)
    %10 = asc.arith(%count, %2) <{operator = "add"}> : !asc.scalar<int32> loc("axpy.py":8:5)
    %11 = asc.arith(%10, %3) <{operator = "div"}> : !asc.scalar<int32> loc("axpy.py":8:5)
    %repeats = asc.convert(%11) <{mode = "exact"}> as "repeats" : !asc.scalar<uint16> loc("axpy.py":8:5)
    asc.for(%4, %repeats, %5) <{direction = 1}> as "i" (%i: !asc.scalar<uint16>) {
      %12 = asc.convert(%i) <{mode = "exact"}> : !asc.scalar<int32> loc("axpy.py":8:5)
      %offset = asc.arith(%12, %3) <{operator = "mul"}> as "offset" : !asc.scalar<int32> loc("axpy.py":8:5)
      %mask = asc.reg_update_mask(%1, %9) as "mask" : !asc.object<MaskReg> loc("axpy.py":8:5)
      %x_reg = asc.declare() as "x_reg" : !asc.reg<float32> loc("axpy.py":9:18)
      %13 = asc.offset(%x, %offset) : !asc.ub_ptr<float32> loc("axpy.py":9:18)
      asc.reg_load_align(%x_reg, %13, %6) loc("axpy.py":9:18)
      %sum = asc.declare() as "sum" : !asc.reg<float32> loc("axpy.py":9:18)
      asc.reg_muls(%sum, %x_reg, %a, %mask) loc("axpy.py":9:18)
      %y_reg = asc.declare() as "y_reg" : !asc.reg<float32> loc("axpy.py":9:29)
      %14 = asc.offset(%y, %offset) : !asc.ub_ptr<float32> loc("axpy.py":9:29)
      asc.reg_load_align(%y_reg, %14, %6) loc("axpy.py":9:29)
      asc.reg_add(%sum, %sum, %y_reg, %mask, %0) loc("axpy.py":9:18)
      %15 = asc.offset(%out, %offset) : !asc.ub_ptr<float32> loc("axpy.py":9:9)
      asc.reg_store_align(%15, %sum, %mask, %7) loc("axpy.py":9:9)
    } loc("axpy.py":8:5)
  } loc("axpy.py":9:9)
  asc.func() <{symbol = "axpy", kind = "kernel", core = "vector", arg_names = ["x", "y", "out", "a", "n"]}> (%x: !asc.gm_ptr<float32>, %y: !asc.gm_ptr<float32>, %out: !asc.gm_ptr<float32>, %a: !asc.scalar<float32>, %n: !asc.scalar<int64>) {
    asc.init_soc_state() loc("axpy.py":7:1)
    %0 = asc.constant() <{value = "PIPE_MTE3"}> : !asc.enum<PipeID>
    %1 = asc.constant() <{value = "PIPE_V"}> : !asc.enum<PipeID>
    %2 = asc.constant() <{value = "PIPE_MTE2"}> : !asc.enum<PipeID>
    %3 = asc.constant() <{value = 2}> : !asc.scalar<int64>
    %4 = asc.constant() <{value = 4096}> : !asc.scalar<int64>
    %5 = asc.constant() <{value = 98304}> : !asc.scalar<int64>
    %6 = asc.constant() <{value = "VECOUT"}> : !asc.enum<TPosition>
    %7 = asc.constant() <{value = 65536}> : !asc.scalar<int64>
    %8 = asc.constant() <{value = 32768}> : !asc.scalar<int64>
    %9 = asc.constant() <{value = 4096}> : !asc.scalar<uint32>
    %10 = asc.constant() <{value = "VECIN"}> : !asc.enum<TPosition>
    %11 = asc.constant() <{value = 16384}> : !asc.scalar<int64>
    %12 = asc.constant() <{value = 1}> : !asc.scalar<int64>
    %13 = asc.constant() <{value = 0}> : !asc.scalar<int64>
    %14 = asc.constant() <{value = 0}> : !asc.scalar<int64>
    %15 = asc.constant() <{value = "Normal"}> : !asc.enum<PaddingMode>
    %16 = asc.constant() <{value = 0}> : !asc.scalar<int64>
    %17 = asc.constant() <{value = 127}> : !asc.scalar<int64>
    %18 = asc.constant() <{value = 128}> : !asc.scalar<int64>
    %19 = asc.constant() <{value = 1}> : !asc.scalar<int64>
    %20 = asc.constant() <{value = 3}> : !asc.scalar<int64>
    %21 = asc.constant() <{value = false}> : !asc.scalar<bool>
    %22 = asc.constant() <{value = "float32"}> : !asc.dtype<float32>
    %23 = asc.constant() <{value = true}> : !asc.scalar<bool>
    %24 = asc.constant() <{value = 4}> : !asc.scalar<int64>
    %25 = asc.arith(%n, %16) <{operator = "max"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %26 = asc.arith(%25, %17) <{operator = "add"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %blocks = asc.arith(%26, %18) <{operator = "div"}> as "blocks" : !asc.scalar<int64> loc("axpy.py":8:5)
    %core = asc.get_block_idx() as "core" : !asc.scalar<int64> loc("axpy.py":8:5)
    %cores = asc.get_block_num() as "cores" : !asc.scalar<int64> loc("axpy.py":8:5)
    %27 = asc.arith(%blocks, %core) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %28 = asc.arith(%27, %cores) <{operator = "div"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %29 = asc.arith(%core, %19) <{operator = "add"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %30 = asc.arith(%blocks, %29) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %31 = asc.arith(%30, %cores) <{operator = "div"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %first = asc.arith(%28, %18) <{operator = "mul"}> as "first" : !asc.scalar<int64> loc("axpy.py":8:5)
    %32 = asc.arith(%31, %18) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %end = asc.arith(%32, %n) <{operator = "min"}> as "end" : !asc.scalar<int64> loc("axpy.py":8:5)
    %x_gm = asc.declare() as "x_gm" : !asc.global<float32> loc("axpy.py":8:5)
    asc.set_global_buffer(%x_gm, %x) loc("axpy.py":8:5)
    %y_gm = asc.declare() as "y_gm" : !asc.global<float32> loc("axpy.py":8:5)
    asc.set_global_buffer(%y_gm, %y) loc("axpy.py":8:5)
    %out_gm = asc.declare() as "out_gm" : !asc.global<float32> loc("axpy.py":8:5)
    asc.set_global_buffer(%out_gm, %out) loc("axpy.py":8:5)
    asc.begin_tiles(%14, %n, %19) loc("axpy.py":8:5)
    %slot = asc.var(%13) as "slot" : !asc.place<!asc.scalar<int64>> loc("axpy.py":8:5)
    asc.for(%first, %end, %4) <{direction = 1}> as "t" (%t: !asc.scalar<int64>) {
      %33 = asc.arith(%end, %t) <{operator = "sub"}> : !asc.scalar<int64> loc("axpy.py":8:5)
      %t_size = asc.arith(%4, %33) <{operator = "min"}> as "t_size" : !asc.scalar<int64> loc("axpy.py":8:5)
      asc.enter_tile(%t, %t_size) loc("axpy.py":8:5)
      asc.tile_access(%x_gm, %20, %21) loc("axpy.py":9:18)
      %34 = asc.load(%slot) : !asc.scalar<int64> loc("axpy.py":9:18)
      %35 = asc.arith(%34, %12) <{operator = "xor"}> : !asc.scalar<int64> loc("axpy.py":9:18)
      asc.store(%slot, %35) loc("axpy.py":9:18)
      %36 = asc.load(%slot) : !asc.scalar<int64> loc("axpy.py":9:18)
      %37 = asc.convert(%36) <{mode = "checked"}> : !asc.scalar<uint8> loc("axpy.py":9:18)
      %x_y_mutex = asc.var(%37) as "x_y_mutex" : !asc.place<!asc.scalar<uint8>> loc("axpy.py":9:18)
      %38 = asc.load(%x_y_mutex) : !asc.scalar<uint8> loc("axpy.py":9:18)
      %39 = asc.arith(%36, %3) <{operator = "add"}> : !asc.scalar<int64> loc("axpy.py":9:18)
      %40 = asc.convert(%39) <{mode = "checked"}> : !asc.scalar<uint8> loc("axpy.py":9:18)
      %out_mutex = asc.var(%40) as "out_mutex" : !asc.place<!asc.scalar<uint8>> loc("axpy.py":9:18)
      %41 = asc.load(%out_mutex) : !asc.scalar<uint8> loc("axpy.py":9:18)
      %42 = asc.arith(%36, %11) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:18)
      %43 = asc.convert(%42) <{mode = "checked"}> : !asc.scalar<uint32> loc("axpy.py":9:18)
      %x_local = asc.local_tensor(%22, %10, %43, %9) as "x_local" : !asc.local<float32, ub> loc("axpy.py":9:18)
      asc.tile_access(%y_gm, %20, %21) loc("axpy.py":9:29)
      %44 = asc.arith(%36, %11) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:29)
      %45 = asc.arith(%8, %44) <{operator = "add"}> : !asc.scalar<int64> loc("axpy.py":9:29)
      %46 = asc.convert(%45) <{mode = "checked"}> : !asc.scalar<uint32> loc("axpy.py":9:29)
      %y_local = asc.local_tensor(%22, %10, %46, %9) as "y_local" : !asc.local<float32, ub> loc("axpy.py":9:29)
      asc.tile_access(%out_gm, %20, %23) loc("axpy.py":9:9)
      %47 = asc.arith(%36, %11) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:9)
      %48 = asc.arith(%7, %47) <{operator = "add"}> : !asc.scalar<int64> loc("axpy.py":9:9)
      %49 = asc.convert(%48) <{mode = "checked"}> : !asc.scalar<uint32> loc("axpy.py":9:9)
      %out_local = asc.local_tensor(%22, %6, %49, %9) as "out_local" : !asc.local<float32, ub> loc("axpy.py":9:9)
      %50 = asc.offset(%x_gm, %t) : !asc.global<float32> loc("axpy.py":9:18)
      %51 = asc.arith(%t_size, %24) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:18)
      %52 = asc.convert(%51) <{mode = "checked"}> : !asc.scalar<uint32> loc("axpy.py":9:18)
      %53 = asc.data_copy_ext_params(%19, %52, %16, %16, %16) : !asc.record<DataCopyExtParams> loc("axpy.py":9:18)
      %54 = asc.constant() <{value = 0.0}> : !asc.scalar<float32> loc("axpy.py":9:18)
      %55 = asc.data_copy_pad_ext_params(%22, %21, %16, %16, %54) : !asc.record<DataCopyPadExtParams, float32> loc("axpy.py":9:18)
      asc.mutex_lock(%2, %38) loc("axpy.py":9:18)
      asc.data_copy_pad_load_ext(%x_local, %50, %53, %55, %15) loc("axpy.py":9:18)
      %56 = asc.offset(%y_gm, %t) : !asc.global<float32> loc("axpy.py":9:29)
      %57 = asc.arith(%t_size, %24) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:29)
      %58 = asc.convert(%57) <{mode = "checked"}> : !asc.scalar<uint32> loc("axpy.py":9:29)
      %59 = asc.data_copy_ext_params(%19, %58, %16, %16, %16) : !asc.record<DataCopyExtParams> loc("axpy.py":9:29)
      %60 = asc.constant() <{value = 0.0}> : !asc.scalar<float32> loc("axpy.py":9:29)
      %61 = asc.data_copy_pad_ext_params(%22, %21, %16, %16, %60) : !asc.record<DataCopyPadExtParams, float32> loc("axpy.py":9:29)
      asc.data_copy_pad_load_ext(%y_local, %56, %59, %61, %15) loc("axpy.py":9:29)
      asc.mutex_unlock(%2, %38) loc("axpy.py":9:29)
      %62 = asc.address_of(%out_local) : !asc.ub_ptr<float32> loc("axpy.py":8:5)
      %63 = asc.address_of(%x_local) : !asc.ub_ptr<float32> loc("axpy.py":8:5)
      %64 = asc.address_of(%y_local) : !asc.ub_ptr<float32> loc("axpy.py":8:5)
      %65 = asc.convert(%t_size) <{mode = "exact"}> : !asc.scalar<int32> loc("axpy.py":8:5)
      asc.mutex_lock(%1, %41) loc("axpy.py":9:9)
      asc.mutex_lock(%1, %38) loc("axpy.py":9:9)
      asc.invoke(%62, %63, %64, %a, %65) <{symbol = "axpy_tile"}> loc("axpy.py":9:9)
      asc.mutex_unlock(%1, %38) loc("axpy.py":9:9)
      asc.mutex_unlock(%1, %41) loc("axpy.py":9:9)
      %66 = asc.offset(%out_gm, %t) : !asc.global<float32> loc("axpy.py":9:9)
      %67 = asc.arith(%t_size, %24) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:9)
      %68 = asc.convert(%67) <{mode = "checked"}> : !asc.scalar<uint32> loc("axpy.py":9:9)
      %69 = asc.data_copy_ext_params(%19, %68, %16, %16, %16) : !asc.record<DataCopyExtParams> loc("axpy.py":9:9)
      asc.mutex_lock(%0, %41) loc("axpy.py":9:9)
      asc.data_copy_pad_store_ext(%66, %out_local, %69, %15) loc("axpy.py":9:9)
      asc.mutex_unlock(%0, %41) loc("axpy.py":9:9)
    } loc("axpy.py":8:5)
    %70 = asc.constant() <{value = "PIPE_ALL"}> : !asc.enum<PipeID> loc("axpy.py":7:1)
    asc.pipe_barrier(%70) loc("axpy.py":7:1)
  } loc("axpy.py":7:1)
}
