from collections.abc import Callable
from typing import Any, TypeAlias

Allocate: TypeAlias = Callable[[], Any]
Free: TypeAlias = Callable[[Any], None]
Decompress: TypeAlias = Callable[..., int]

SUCCESS: int
INSUFFICIENT_SPACE: int
