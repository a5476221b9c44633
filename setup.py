"""Compile the kernels. GORPY_CHECKED=1 builds them with bounds checks, for the damaged-input tests."""

import os

from Cython.Build import cythonize
from setuptools import Extension, setup

checked = os.environ.get("GORPY_CHECKED") == "1"
# Fused multiply-add would change the last digits of sums, which are part of the answer.
flags = ["-O0" if checked else "-O3", "-g0", "-ffp-contract=off"]
# Cython checks array indexes; only the sanitizer can check the pointers.
sanitizer = ["-fsanitize=address"] if checked else []
compiling = {"extra_compile_args": flags + sanitizer, "extra_link_args": sanitizer}
# Cython's own support code goes here once, and not into every kernel. That takes two thirds off the build.
shared = "gorpy.kernels._shared"

setup(
    ext_modules=cythonize(
        [Extension("*", ["gorpy/kernels/*/*.py"], **compiling), Extension(shared, [], **compiling)],
        shared_utility_qualified_name=shared,
        exclude=["gorpy/kernels/*/__init__.py"],
        build_dir="build/checked" if checked else "build/fast",
        compiler_directives={
            "language_level": 3,
            "boundscheck": checked,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
            "infer_types": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
