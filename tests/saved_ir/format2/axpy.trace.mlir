// asc IR, format 2
builtin.module {
  asc.func() <{symbol = "axpy_tile.0", kind = "vf", core = "vector", arg_names = ["out", "x", "y", "a", "count"]}> (%out: !asc.ub_ptr<float32>, %x: !asc.ub_ptr<float32>, %y: !asc.ub_ptr<float32>, %a: !asc.scalar<float32>, %count: !asc.scalar<int32>) {
    %0 = asc.constant() <{value = "float32"}> : !asc.dtype<float32>
    %1 = asc.constant() <{value = "ALL"}> : !asc.enum<MaskPattern>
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
      %mask = asc.call(%0, %9) <{callee = "reg_update_mask", keywords = []}> as "mask" : !asc.object<MaskReg> loc("axpy.py":8:5)
      %x_reg = asc.declare() as "x_reg" : !asc.reg<float32> loc("axpy.py":9:18)
      %13 = asc.offset(%x, %offset) : !asc.ub_ptr<float32> loc("axpy.py":9:18)
      asc.call(%x_reg, %13, %6) <{callee = "reg_load_align", keywords = []}> loc("axpy.py":9:18)
      %sum = asc.declare() as "sum" : !asc.reg<float32> loc("axpy.py":9:18)
      asc.call(%sum, %x_reg, %a, %mask) <{callee = "reg_muls", keywords = []}> loc("axpy.py":9:18)
      %y_reg = asc.declare() as "y_reg" : !asc.reg<float32> loc("axpy.py":9:29)
      %14 = asc.offset(%y, %offset) : !asc.ub_ptr<float32> loc("axpy.py":9:29)
      asc.call(%y_reg, %14, %6) <{callee = "reg_load_align", keywords = []}> loc("axpy.py":9:29)
      asc.call(%sum, %sum, %y_reg, %mask) <{callee = "reg_add", keywords = []}> loc("axpy.py":9:18)
      %15 = asc.offset(%out, %offset) : !asc.ub_ptr<float32> loc("axpy.py":9:9)
      asc.call(%15, %sum, %mask, %7) <{callee = "reg_store_align", keywords = []}> loc("axpy.py":9:9)
    } loc("axpy.py":8:5)
  } loc("axpy.py":9:9)
  asc.func() <{symbol = "axpy", kind = "kernel", core = "vector", arg_names = ["x", "y", "out", "a", "n"]}> (%x: !asc.gm_ptr<float32>, %y: !asc.gm_ptr<float32>, %out: !asc.gm_ptr<float32>, %a: !asc.scalar<float32>, %n: !asc.scalar<int64>) {
    asc.insert_sync()
    %0 = asc.constant() <{value = 0}> : !asc.scalar<int64>
    %1 = asc.constant() <{value = 256}> : !asc.scalar<int64>
    %2 = asc.constant() <{value = 4096}> : !asc.scalar<int64>
    %3 = asc.constant() <{value = 127}> : !asc.scalar<int64>
    %4 = asc.constant() <{value = 128}> : !asc.scalar<int64>
    %5 = asc.constant() <{value = 1}> : !asc.scalar<int64>
    %6 = asc.constant() <{value = 3}> : !asc.scalar<int64>
    %7 = asc.constant() <{value = false}> : !asc.scalar<bool>
    %8 = asc.constant() <{value = "float32"}> : !asc.dtype<float32>
    %9 = asc.constant() <{value = true}> : !asc.scalar<bool>
    %10 = asc.constant() <{value = 4}> : !asc.scalar<int64>
    %tile_size = asc.call(%1, %2) <{callee = "largest_tile", keywords = []}> as "tile_size" : !asc.scalar<int64> loc("axpy.py":8:5)
    %11 = asc.arith(%n, %0) <{operator = "max"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %12 = asc.arith(%11, %3) <{operator = "add"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %blocks = asc.arith(%12, %4) <{operator = "div"}> as "blocks" : !asc.scalar<int64> loc("axpy.py":8:5)
    %core = asc.call() <{callee = "get_block_idx", keywords = []}> as "core" : !asc.scalar<int64> loc("axpy.py":8:5)
    %cores = asc.call() <{callee = "get_block_num", keywords = []}> as "cores" : !asc.scalar<int64> loc("axpy.py":8:5)
    %13 = asc.arith(%blocks, %core) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %14 = asc.arith(%13, %cores) <{operator = "div"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %15 = asc.arith(%core, %5) <{operator = "add"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %16 = asc.arith(%blocks, %15) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %17 = asc.arith(%16, %cores) <{operator = "div"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %first = asc.arith(%14, %4) <{operator = "mul"}> as "first" : !asc.scalar<int64> loc("axpy.py":8:5)
    %18 = asc.arith(%17, %4) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":8:5)
    %end = asc.arith(%18, %n) <{operator = "min"}> as "end" : !asc.scalar<int64> loc("axpy.py":8:5)
    %x_gm = asc.declare() as "x_gm" : !asc.global<float32> loc("axpy.py":8:5)
    asc.call(%x_gm, %x) <{callee = "set_global_buffer", keywords = []}> loc("axpy.py":8:5)
    %y_gm = asc.declare() as "y_gm" : !asc.global<float32> loc("axpy.py":8:5)
    asc.call(%y_gm, %y) <{callee = "set_global_buffer", keywords = []}> loc("axpy.py":8:5)
    %out_gm = asc.declare() as "out_gm" : !asc.global<float32> loc("axpy.py":8:5)
    asc.call(%out_gm, %out) <{callee = "set_global_buffer", keywords = []}> loc("axpy.py":8:5)
    asc.call(%9, %n, %5, %core, %cores, %first, %end) <{callee = "tile_loop", keywords = []}> loc("axpy.py":8:5)
    asc.for(%first, %end, %tile_size) <{direction = 1}> as "t" (%t: !asc.scalar<int64>) {
      %19 = asc.arith(%end, %t) <{operator = "sub"}> : !asc.scalar<int64> loc("axpy.py":8:5)
      %t_size = asc.arith(%tile_size, %19) <{operator = "min"}> as "t_size" : !asc.scalar<int64> loc("axpy.py":8:5)
      asc.call(%t, %t_size) <{callee = "enter_tile", keywords = []}> loc("axpy.py":8:5)
      asc.call(%x_gm, %6, %7) <{callee = "tile_access", keywords = []}> loc("axpy.py":9:18)
      %x_local = asc.call(%8, %tile_size) <{callee = "local_tensor_auto", keywords = []}> as "x_local" : !asc.local<float32, ub> loc("axpy.py":9:18)
      asc.call(%y_gm, %6, %7) <{callee = "tile_access", keywords = []}> loc("axpy.py":9:29)
      %y_local = asc.call(%8, %tile_size) <{callee = "local_tensor_auto", keywords = []}> as "y_local" : !asc.local<float32, ub> loc("axpy.py":9:29)
      asc.call(%out_gm, %6, %9) <{callee = "tile_access", keywords = []}> loc("axpy.py":9:9)
      %out_local = asc.call(%8, %tile_size) <{callee = "local_tensor_auto", keywords = []}> as "out_local" : !asc.local<float32, ub> loc("axpy.py":9:9)
      %20 = asc.offset(%x_gm, %t) : !asc.global<float32> loc("axpy.py":9:18)
      %21 = asc.arith(%t_size, %10) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:18)
      %22 = asc.call(%5, %21, %0, %0, %0) <{callee = "data_copy_ext_params", keywords = []}> : !asc.record<DataCopyExtParams> loc("axpy.py":9:18)
      %23 = asc.call(%8, %7, %0, %0, %0) <{callee = "data_copy_pad_ext_params", keywords = []}> : !asc.record<DataCopyPadExtParams, float32> loc("axpy.py":9:18)
      asc.call(%x_local, %20, %22, %23) <{callee = "data_copy_pad", keywords = []}> loc("axpy.py":9:18)
      %24 = asc.offset(%y_gm, %t) : !asc.global<float32> loc("axpy.py":9:29)
      %25 = asc.arith(%t_size, %10) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:29)
      %26 = asc.call(%5, %25, %0, %0, %0) <{callee = "data_copy_ext_params", keywords = []}> : !asc.record<DataCopyExtParams> loc("axpy.py":9:29)
      %27 = asc.call(%8, %7, %0, %0, %0) <{callee = "data_copy_pad_ext_params", keywords = []}> : !asc.record<DataCopyPadExtParams, float32> loc("axpy.py":9:29)
      asc.call(%y_local, %24, %26, %27) <{callee = "data_copy_pad", keywords = []}> loc("axpy.py":9:29)
      %28 = asc.address_of(%out_local) : !asc.ub_ptr<float32> loc("axpy.py":8:5)
      %29 = asc.address_of(%x_local) : !asc.ub_ptr<float32> loc("axpy.py":8:5)
      %30 = asc.address_of(%y_local) : !asc.ub_ptr<float32> loc("axpy.py":8:5)
      %31 = asc.convert(%t_size) <{mode = "exact"}> : !asc.scalar<int32> loc("axpy.py":8:5)
      asc.invoke(%28, %29, %30, %a, %31) <{symbol = "axpy_tile.0"}> loc("axpy.py":9:9)
      %32 = asc.offset(%out_gm, %t) : !asc.global<float32> loc("axpy.py":9:9)
      %33 = asc.arith(%t_size, %10) <{operator = "mul"}> : !asc.scalar<int64> loc("axpy.py":9:9)
      %34 = asc.call(%5, %33, %0, %0, %0) <{callee = "data_copy_ext_params", keywords = []}> : !asc.record<DataCopyExtParams> loc("axpy.py":9:9)
      asc.call(%32, %out_local, %34) <{callee = "data_copy_pad", keywords = []}> loc("axpy.py":9:9)
    } loc("axpy.py":8:5)
  } loc("axpy.py":7:1)
}
