"""A cursor of `resources/list` names a lister, and holds that lister's own cursor."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from binascii import crc32

import msgspec

from tercet.protocol.errors import INVALID_PARAMS, ProtocolError
from tercet.protocol.wire import encode


def write_cursor(lister: str, inner: str) -> str:
    body = encode([lister, inner])
    return urlsafe_b64encode(crc32(body).to_bytes(4) + body).decode()


def read_cursor(cursor: str) -> tuple[str, str]:
    """The checksum keeps a mangled cursor from reaching a lister. It is no proof of who made it."""
    try:
        data = urlsafe_b64decode(cursor)
        if crc32(data[4:]).to_bytes(4) == data[:4]:
            return msgspec.json.decode(data[4:], type=tuple[str, str])
    except ValueError:
        pass
    raise bad_cursor()


def bad_cursor() -> ProtocolError:
    return ProtocolError(INVALID_PARAMS, "The cursor is not valid. List again from the start.")
