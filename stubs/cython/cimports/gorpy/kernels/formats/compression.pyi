from collections.abc import Callable
from typing import Any, TypeAlias

Allocate: TypeAlias = Callable[[], Any]
Free: TypeAlias = Callable[[Any], None]
InflateZlib: TypeAlias = Callable[..., int]
CodeZstd: TypeAlias = Callable[..., int]
SetParameter: TypeAlias = Callable[[Any, int, int], int]
ErrorCode: TypeAlias = Callable[[int], int]

ZLIB_LACKS_ROOM: int
ZSTD_LACKS_ROOM: int
LACKS_ROOM: int
DAMAGED: int
