"""A query engine for genomic data that speaks GOR. docs/architecture.md describes the layers.

>>> import gorpy
>>> gorpy.query("gor -p chr10 #dbsnp# | top 100").to_pandas()  # doctest: +SKIP
"""

from importlib import import_module

from gorpy.version import __version__ as __version__

TYPE_CHECKING = False  # the programs set up their process before anything larger is loaded
if TYPE_CHECKING:
    from gorpy.api.result import Result
    from gorpy.api.session import Session, query
    from gorpy.errors import DataError, GorError, ParsingError, ResourceError

__all__ = ["DataError", "GorError", "ParsingError", "ResourceError", "Result", "Session", "query"]


def __getattr__(name: str) -> object:
    if name in ("gmql", "lake", "rma", "samql"):
        return import_module(f"gorpy.{name}")
    if name not in __all__:
        raise AttributeError(f"module 'gorpy' has no attribute {name!r}")
    return getattr(import_module("gorpy.errors" if name.endswith("Error") else "gorpy.api.session"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def load_ipython_extension(shell: object) -> None:
    """Register the cell magic %%gor. IPython calls this for %load_ext gorpy."""
    import_module("gorpy.api.magic").add_magic(shell)
