// asc IR, format 1
builtin.module {
  asc.func() <{symbol = "axpy_tile", kind = "vf", arg_names = ["out", "x", "y", "a", "count"]}> (%out: !asc.ub_ptr<float32>, %x: !asc.ub_ptr<float32>, %y: !asc.ub_ptr<float32>, %a: !asc.scalar<float32>, %count: !asc.scalar<int32>) {
    %0 = asc.constant() <{value = "ZEROING"}> : !asc.enum<MaskMergeMode>
    %1 = asc.constant() <{value = "float32"}> : !asc.dtype<float32>
    %2 = asc.constant() <{value = 63}> : !asc.scalar<int32>
    %3 = asc.constant() <{value = 64}> : !asc.scalar<int32>
    %4 = asc.constant() <{value = 0}> : !asc.scalar<uint16>
    %5 = asc.constant() <{value = 1}> : !asc.scalar<uint16>
    %6 = asc.constant() <{value = "DIST_NORM"}> : !asc.enum<LoadDist>
    %7 = asc.constant() <{value = "DIST_NORM"}> : !asc.enum<StoreDist>
    %8 = asc.convert(%count) <{mode = "exact"}> : !asc.scalar<uint32> loc("contextlib.py":137:20)
    %9 = asc.var(%8) : !asc.place<!asc.scalar<uint32>> loc("contextlib.py":137:20)
    %10 = asc.arith(%count, %2) <{operator = "add"}> : !asc.scalar<int32> loc("contextlib.py":137:20)
    %11 = asc.arith(%10, %3) <{operator = "div"}> : !asc.scalar<int32> loc("contextlib.py":137:20)
    %repeats = asc.convert(%11) <{mode = "exact"}> as "repeats" : !asc.scalar<uint16> loc("contextlib.py":137:20)
    asc.for(%4, %repeats, %5) <{direction = 1}> as "i" (%i: !asc.scalar<uint16>) {
      %12 = asc.convert(%i) <{mode = "exact"}> : !asc.scalar<int32> loc("contextlib.py":137:20)
      %offset = asc.arith(%12, %3) <{operator = "mul"}> as "offset" : !asc.scalar<int32> loc("contextlib.py":137:20)
      %mask = asc.reg_update_mask(%1, %9) as "mask" : !asc.object<MaskReg> loc("contextlib.py":137:20)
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
    } loc("contextlib.py":144:17)
  } loc("axpy.py":9:9)
  asc.func() <{symbol = "axpy", kind = "kernel", arg_names = ["x", "y", "out", "a", "n"]}> (%x: !asc.gm_ptr<float32>, %y: !asc.gm_ptr<float32>, %out: !asc.gm_ptr<float32>, %a: !asc.scalar<float32>, %n: !asc.scalar<int64>) {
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
    %14 = asc.constant() <{value = "Normal"}> : !asc.enum<PaddingMode>
    %15 = asc.constant() <{value = 0}> : !asc.scalar<int64>
    %16 = asc.constant() <{value = 127}> : !asc.scalar<int64>
    %17 = asc.constant() <{value = 128}> : !asc.scalar<int64>
    %18 = asc.constant() <{value = 1}> : !asc.scalar<int64>
    %19 = asc.constant() <{value = "float32"}> : !asc.dtype<float32>
    %20 = asc.constant() <{value = 4}> : !asc.scalar<int64>
    %21 = asc.constant() <{value = false}> : !asc.scalar<bool>
    %22 = asc.arith(%n, %15) <{operator = "max"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %23 = asc.arith(%22, %16) <{operator = "add"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %blocks = asc.arith(%23, %17) <{operator = "div"}> as "blocks" : !asc.scalar<int64> loc("axpy.py":8:5)
    %core = asc.get_block_idx() as "core" : !asc.scalar<int64> loc("axpy.py":8:5)
    %cores = asc.get_block_num() as "cores" : !asc.scalar<int64> loc("axpy.py":8:5)
    %24 = asc.arith(%blocks, %core) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %25 = asc.arith(%24, %cores) <{operator = "div"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %26 = asc.arith(%core, %18) <{operator = "add"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %27 = asc.arith(%blocks, %26) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %28 = asc.arith(%27, %cores) <{operator = "div"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %first = asc.arith(%25, %17) <{operator = "mul"}> as "first" : !asc.scalar<int64> loc("axpy.py":8:5)
    %29 = asc.arith(%28, %17) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %end = asc.arith(%29, %n) <{operator = "min"}> as "end" : !asc.scalar<int64> loc("axpy.py":8:5)
    %x_gm = asc.declare() as "x_gm" : !asc.global<float32> loc("axpy.py":8:5)
    asc.set_global_buffer(%x_gm, %x) loc("axpy.py":8:5)
    %y_gm = asc.declare() as "y_gm" : !asc.global<float32> loc("axpy.py":8:5)
    asc.set_global_buffer(%y_gm, %y) loc("axpy.py":8:5)
    %out_gm = asc.declare() as "out_gm" : !asc.global<float32> loc("axpy.py":8:5)
    asc.set_global_buffer(%out_gm, %out) loc("axpy.py":8:5)
    %slot = asc.var(%13) as "slot" : !asc.place<!asc.scalar<int64>> loc("axpy.py":8:5)
    asc.for(%first, %end, %4) <{direction = 1}> as "t" (%t: !asc.scalar<int64>) {
      %30 = asc.arith(%end, %t) <{operator = "sub"}> : !asc.scalar<int64> loc("axpy.py":8:5)
      %t_size = asc.arith(%4, %30) <{operator = "min"}> as "t_size" : !asc.scalar<int64> loc("axpy.py":8:5)
      %31 = asc.load(%slot) : !asc.scalar<int64> loc("axpy.py":9:18)
      %32 = asc.arith(%31, %12) <{operator = "xor"}> : !asc.scalar<int64> loc("axpy.py":9:18)
      asc.store(%slot, %32) loc("axpy.py":9:18)
      %33 = asc.load(%slot) : !asc.scalar<int64> loc("axpy.py":9:18)
      %34 = asc.convert(%33) <{mode = "checked"}> : !asc.scalar<uint8> loc("axpy.py":9:18)
      %x_y_mutex = asc.var(%34) as "x_y_mutex" : !asc.place<!asc.scalar<uint8>> loc("axpy.py":9:18)
      %35 = asc.load(%x_y_mutex) : !asc.scalar<uint8> loc("axpy.py":9:18)
      %36 = asc.arith(%33, %3) <{operator = "add"}> : !asc.scalar<int64> loc("axpy.py":9:18)
      %37 = asc.convert(%36) <{mode = "checked"}> : !asc.scalar<uint8> loc("axpy.py":9:18)
      %out_mutex = asc.var(%37) as "out_mutex" : !asc.place<!asc.scalar<uint8>> loc("axpy.py":9:18)
      %38 = asc.load(%out_mutex) : !asc.scalar<uint8> loc("axpy.py":9:18)
      %39 = asc.arith(%33, %11) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:18)
      %40 = asc.convert(%39) <{mode = "checked"}> : !asc.scalar<uint32> loc("axpy.py":9:18)
      %x_local = asc.local_tensor(%19, %10, %40, %9) as "x_local" : !asc.local<float32> loc("axpy.py":9:18)
      %41 = asc.arith(%33, %11) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:29)
      %42 = asc.arith(%8, %41) <{operator = "add"}> : !asc.scalar<int64> loc("axpy.py":9:29)
      %43 = asc.convert(%42) <{mode = "checked"}> : !asc.scalar<uint32> loc("axpy.py":9:29)
      %y_local = asc.local_tensor(%19, %10, %43, %9) as "y_local" : !asc.local<float32> loc("axpy.py":9:29)
      %44 = asc.arith(%33, %11) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:9)
      %45 = asc.arith(%7, %44) <{operator = "add"}> : !asc.scalar<int64> loc("axpy.py":9:9)
      %46 = asc.convert(%45) <{mode = "checked"}> : !asc.scalar<uint32> loc("axpy.py":9:9)
      %out_local = asc.local_tensor(%19, %6, %46, %9) as "out_local" : !asc.local<float32> loc("axpy.py":9:9)
      %47 = asc.offset(%x_gm, %t) : !asc.global<float32> loc("axpy.py":9:18)
      %48 = asc.arith(%t_size, %20) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:18)
      %49 = asc.convert(%48) <{mode = "checked"}> : !asc.scalar<uint32> loc("axpy.py":9:18)
      %50 = asc.data_copy_ext_params(%18, %49, %15, %15, %15) : !asc.record<DataCopyExtParams> loc("axpy.py":9:18)
      %51 = asc.constant() <{value = 0.0}> : !asc.scalar<float32> loc("axpy.py":9:18)
      %52 = asc.data_copy_pad_ext_params(%19, %21, %15, %15, %51) : !asc.record<DataCopyPadExtParams, float32> loc("axpy.py":9:18)
      asc.mutex_lock(%2, %35) loc("axpy.py":9:18)
      asc.data_copy_pad_load_ext(%x_local, %47, %50, %52, %14) loc("axpy.py":9:18)
      %53 = asc.offset(%y_gm, %t) : !asc.global<float32> loc("axpy.py":9:29)
      %54 = asc.arith(%t_size, %20) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:29)
      %55 = asc.convert(%54) <{mode = "checked"}> : !asc.scalar<uint32> loc("axpy.py":9:29)
      %56 = asc.data_copy_ext_params(%18, %55, %15, %15, %15) : !asc.record<DataCopyExtParams> loc("axpy.py":9:29)
      %57 = asc.constant() <{value = 0.0}> : !asc.scalar<float32> loc("axpy.py":9:29)
      %58 = asc.data_copy_pad_ext_params(%19, %21, %15, %15, %57) : !asc.record<DataCopyPadExtParams, float32> loc("axpy.py":9:29)
      asc.data_copy_pad_load_ext(%y_local, %53, %56, %58, %14) loc("axpy.py":9:29)
      asc.mutex_unlock(%2, %35) loc("axpy.py":9:29)
      %59 = asc.address_of(%out_local) : !asc.ub_ptr<float32> loc("axpy.py":8:5)
      %60 = asc.address_of(%x_local) : !asc.ub_ptr<float32> loc("axpy.py":8:5)
      %61 = asc.address_of(%y_local) : !asc.ub_ptr<float32> loc("axpy.py":8:5)
      %62 = asc.convert(%t_size) <{mode = "exact"}> : !asc.scalar<int32> loc("axpy.py":8:5)
      asc.mutex_lock(%1, %38) loc("axpy.py":9:9)
      asc.mutex_lock(%1, %35) loc("axpy.py":9:9)
      asc.invoke(%59, %60, %61, %a, %62) <{symbol = "axpy_tile"}> loc("axpy.py":9:9)
      asc.mutex_unlock(%1, %35) loc("axpy.py":9:9)
      asc.mutex_unlock(%1, %38) loc("axpy.py":9:9)
      %63 = asc.offset(%out_gm, %t) : !asc.global<float32> loc("axpy.py":9:9)
      %64 = asc.arith(%t_size, %20) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:9)
      %65 = asc.convert(%64) <{mode = "checked"}> : !asc.scalar<uint32> loc("axpy.py":9:9)
      %66 = asc.data_copy_ext_params(%18, %65, %15, %15, %15) : !asc.record<DataCopyExtParams> loc("axpy.py":9:9)
      asc.mutex_lock(%0, %38) loc("axpy.py":9:9)
      asc.data_copy_pad_store_ext(%63, %out_local, %66, %14) loc("axpy.py":9:9)
      asc.mutex_unlock(%0, %38) loc("axpy.py":9:9)
    } loc("axpy.py":8:5)
  } loc("axpy.py":7:1)
}
