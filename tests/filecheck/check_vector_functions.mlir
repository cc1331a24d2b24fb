// RUN: ascpy opt %s -p check-vector-functions

// A load in a vector function.
asc.func() <{symbol = "f", kind = "vf", arg_names = ["src"]}> (%src: !asc.ub_ptr<float32>) {
  %r = asc.declare() : !asc.reg<float32>
  %dist = asc.constant() <{value = "DIST_NORM"}> : !asc.enum<LoadDist>
  asc.reg_load_align(%r, %src, %dist)
}
// CHECK: asc.reg_load_align(

// -----
// A register in a kernel.
asc.func() <{symbol = "k", kind = "kernel", arg_names = []}> {
  %r = asc.declare() : !asc.reg<float32>
}
// CHECK: error: registers exist only inside a vector function

// -----
// A kernel's call in a vector function.
asc.func() <{symbol = "f", kind = "vf", arg_names = []}> {
  asc.sync_all()
}
// CHECK: error: asc.sync_all cannot be used inside a vector function
