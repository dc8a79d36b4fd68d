"""A stateful fake of the read endpoints of Coinbase Advanced Trade."""

from .api import FakeCoinbase
from .keys import make_key

__all__ = ["FakeCoinbase", "make_key"]
