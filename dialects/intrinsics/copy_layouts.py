"""The parameters of copies that take slices, or change between the ND and NZ layouts."""

from ascpy.dialects.intrinsics.schema import integer, record

MAX_SLICE_DIMENSIONS = 8
MAX_SLICE_ROWS = 1536

ROWS = [
    record(
        "slice_info",
        "SliceInfo",
        integer("start_index", "uint32", default=0),
        integer("end_index", "uint32", default=31),
        integer("stride", "uint32", default=0),
        integer("burst_len", "uint32", 1, 65_535, default=32),
        integer("shape_value", "uint32", default=0),
    ),
    record(
        "nd2nz_params",
        "Nd2NzParams",
        integer("nd_num", "uint16", high=4095),
        integer("n_value", "uint16", high=16_384),
        integer("d_value", "uint32", high=65_535),
        integer("src_nd_matrix_stride", "uint64", high=65_535),
        integer("src_d_value", "uint64", high=65_535),
        integer("dst_nz_c0_stride", "uint16", high=16_384),
        integer("dst_nz_n_stride", "uint16", 1, 16_384),
        integer("dst_nz_matrix_stride", "uint32", high=65_535),
    ),
    record(
        "nz2nd_params_full",
        "Nz2NdParamsFull",
        integer("nd_num", "uint16", high=4095),
        integer("n_value", "uint16", 1, 8192),
        integer("d_value", "uint16", 1, 8192),
        integer("src_nd_matrix_stride", "uint16", high=512),
        integer("src_n_stride", "uint16", high=4095),
        integer("dst_d_stride", "uint16", low=1),
        integer("dst_nd_matrix_stride", "uint16"),
    ),
]
