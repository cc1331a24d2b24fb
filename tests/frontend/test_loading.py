"""What importing a kernel file leaves behind."""

import sys

from ascpy.driver.loading import imported


def test_a_library_installed_beside_the_kernels_package_is_loaded_once(tmp_path):
    """NumPy, for one, refuses to be loaded again."""
    site = tmp_path / "site-packages"
    (site / "pack").mkdir(parents=True)
    for name in ("pack/__init__.py", "pack/common.py", "installed_library.py"):
        (site / name).touch()
    file = site / "pack/kernels.py"
    file.write_text("import installed_library\nfrom pack import common\n")
    try:
        files = []
        with imported(file, files) as first:
            pass
        with imported(file) as second:
            assert second.installed_library is first.installed_library
            assert second.common is not first.common
        assert files == [str(site / "pack" / n) for n in ("__init__.py", "common.py", "kernels.py")]
    finally:
        sys.modules.pop("installed_library", None)
