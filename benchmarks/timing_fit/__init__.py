"""The timing model beside the vendor's measurements on an Ascend 950.

The figures are from the READMEs of the examples in asc-devkit. The kernels are written here.
"""

from timing_fit import cube_rows, stream_rows, vector_rows

FITTED = (*stream_rows.FITTED, *vector_rows.FITTED, *cube_rows.FITTED)
