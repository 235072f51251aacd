"""Arrays and records as checksummed bytes.

A chunk's bytes are those of Zarr's codecs bytes, blosc and crc32c. They are made here directly,
because Zarr's array interface costs a millisecond for each chunk.
"""

import math
from collections.abc import Sequence
from typing import Any

import google_crc32c
import msgpack
import numpy as np
from numcodecs import blosc
from numpy.typing import DTypeLike, NDArray

from sweep.errors import DamageError

COMPRESSOR: dict[str, Any] = {"cname": "lz4", "clevel": 5, "shuffle": "bitshuffle"}


def fill_value(dtype: DTypeLike) -> Any:
    """What stands for a sample that was never written."""
    return np.nan if np.dtype(dtype).kind == "f" else -(2**31)


def encode(values: NDArray[Any]) -> bytes:
    """Compress an array, and append a checksum."""
    body: bytes = blosc.compress(values, b"lz4", COMPRESSOR["clevel"], blosc.BITSHUFFLE)
    return body + int(google_crc32c.value(body)).to_bytes(4, "little")


def checksum(content: bytes) -> int:
    """The checksum that `encode` appended."""
    return int.from_bytes(content[-4:], "little")


def is_intact(content: bytes | None) -> bool:
    """Whether the bytes match their checksum."""
    # The CRC of any message followed by its own CRC is this constant.
    return content is not None and len(content) > 20 and google_crc32c.value(content) == 0x48674BC7


def decode(content: bytes, out: NDArray[Any]) -> NDArray[Any]:
    """Decompress intact bytes into an array of their size and type."""
    if int.from_bytes(content[4:8], "little") != out.nbytes:
        raise DamageError("a chunk has the wrong size")
    blosc.decompress(memoryview(content)[:-4], out)
    return out


def dumps(record: Any) -> bytes:
    """Plain data and arrays of numbers, as MessagePack. Nothing is pickled."""
    return bytes(msgpack.packb(record, default=_pack_array))


def loads(content: bytes) -> Any:
    """The inverse of `dumps`. Lists come back as tuples."""
    try:
        return msgpack.unpackb(
            content, ext_hook=_unpack_array, use_list=False, strict_map_key=False
        )
    except (ValueError, TypeError):
        raise DamageError("it cannot be read") from None


def pack(record: Any) -> bytes:
    """Like `dumps`, but compressed and checksummed."""
    return encode(np.frombuffer(dumps(record), np.uint8))


def unpack(content: bytes | None) -> Any:
    """The inverse of `pack`."""
    return loads(blosc.decompress(memoryview(intact(content))[:-4]))


def pack_configurations(configurations: Sequence[NDArray[Any]]) -> bytes:
    """Configurations of one shape and type, without loss. Spins of ±1 take a bit each."""
    stacked = np.stack(configurations)
    if stacked.dtype.kind == "i" and (np.abs(stacked) == 1).all():
        up = np.packbits(stacked > 0)
        return pack({"up": up, "shape": stacked.shape, "dtype": stacked.dtype.str})
    return pack(stacked)


def unpack_configurations(content: bytes) -> NDArray[Any]:
    """The inverse of `pack_configurations`, as one array."""
    if isinstance(found := unpack(content), np.ndarray):
        return found
    up = np.unpackbits(found["up"], count=math.prod(found["shape"])).astype(found["dtype"])
    return np.reshape(2 * up - 1, found["shape"])


def intact(content: bytes | None, expected: int | None = None) -> bytes:
    """The bytes, if they match their checksum and that is the `expected` one."""
    if content is None:
        raise DamageError("it is missing")
    if not is_intact(content) or expected not in (None, checksum(content)):
        raise DamageError("it fails its checksum")
    return content


def _pack_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return msgpack.ExtType(1, msgpack.packb([value.dtype.str, value.shape, value.tobytes()]))


def _unpack_array(_: int, content: bytes) -> NDArray[Any]:
    dtype, shape, data = msgpack.unpackb(content)
    return np.frombuffer(data, dtype).reshape(shape)
