"""The members of a zip or tar archive, with every sign of damage turned into an error."""

import bz2
import gzip
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO, Any

from cvtool.downloads.remote import CHUNK, BadCopy
from cvtool.errors import InputError

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
UNPACK_IT = "Unpack it yourself, and give the folder with --from."

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError)
# A tar header, or the padding after the last member.
_MAX_FRAMING = 16 * 2**20


@dataclass(frozen=True)
class Member:
    name: str
    size: int = 0
    # None for all but plain files.
    open: Callable[[], IO[bytes]] | None = None
    # What a link points to, from the top of the archive.
    link: str | None = None
    is_folder: bool = False


def is_archive(name: str, file: Path) -> bool:
    """By name, since .npz and .pth files are zips too. A name with no ending goes by content."""
    if PurePosixPath(name).suffix:
        return name.lower().endswith(SUFFIXES)
    with file.open("rb") as stream:
        return stream.read(6).startswith((b"PK\3\4", *_DECOMPRESSORS))


@contextmanager
def members(file: Path) -> Iterator[tuple[Iterator[Member], int | None]]:
    """The members in order, and their total size where the archive states it."""
    with file.open("rb") as stream:
        head = stream.read(6)
    try:
        if head.startswith(b"PK"):
            with zipfile.ZipFile(file) as archive:
                yield _zip_members(archive), sum(info.file_size for info in archive.infolist())
        else:
            opener = next(
                (o for magic, o in _DECOMPRESSORS.items() if head.startswith(magic)), open
            )
            with opener(file, "rb") as stream:
                yield _tar_members(_Watched(stream)), None
    except NotImplementedError as error:
        raise InputError(f"its compression cannot be read here ({error}). {UNPACK_IT}") from None
    except (*_DAMAGE, RecursionError, OSError) as error:
        # gzip and bz2 report damage as an OSError with no number.
        if isinstance(error, OSError) and error.errno:
            raise
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise BadCopy(f"it is not a whole zip or tar archive ({cause}). Get it again.") from None


def first_folder(opening: bytes) -> str | None:
    """The folder of a tar archive's first file, from its first bytes."""
    with suppress(*_DAMAGE, OSError), tarfile.open(fileobj=BytesIO(opening), mode="r|*") as archive:
        for info in archive:
            if info.isfile() and not (path := PurePosixPath(info.name)).name.startswith("."):
                return path.parent.name or None
    return None


def _zip_members(archive: zipfile.ZipFile) -> Iterator[Member]:
    for info in archive.infolist():
        name = info.filename
        if info.header_offset < 0:
            raise ValueError("its index points outside it")
        if info.flag_bits & 1:
            raise InputError(f"it needs a password. {UNPACK_IT}")
        if not info.flag_bits & 0x800:
            # macOS writes UTF-8 names without saying so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode("utf-8")
        if name.endswith(("/", "\\")):
            yield Member(name, is_folder=True)
        elif stat.S_ISLNK(info.external_attr >> 16):
            with archive.open(info) as stream:
                target = stream.read(4096).decode(errors="replace")
            yield Member(name, link=str(PurePosixPath(name).parent / target))
        else:
            yield Member(name, info.file_size, partial(archive.open, info))


def _tar_members(stream: Any) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        reader: Any = archive
        while info := archive.next():
            # It would keep every header that it has read.
            reader.members.clear()
            if info.size < 0:
                raise ValueError("a member's size is negative")
            if info.isfile():
                yield Member(info.name, info.size, partial(reader.extractfile, info))
            elif info.issym():
                yield Member(info.name, link=str(PurePosixPath(info.name).parent / info.linkname))
            elif info.size:
                raise ValueError(f"{info.name!r} is of an unknown type")
            else:
                yield Member(info.name, link=info.linkname or None, is_folder=info.isdir())
    # tarfile takes a cut or a damaged header for the end, and stops short of gzip's checksum.
    if stream.last != bytes(tarfile.BLOCKSIZE):
        raise ValueError("it breaks off")
    for _ in range(_MAX_FRAMING // CHUNK):
        if not (rest := stream.read(CHUNK)):
            return
        if rest.strip(b"\0"):
            break
    raise ValueError("there is data after its end")


class _Watched:
    """A stream that remembers its last read, and refuses one that would fill memory."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable
        self.last = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _MAX_FRAMING:
            raise ValueError(f"a header is over {_MAX_FRAMING // 2**20} MiB")
        self.last = self._stream.read(size)
        return self.last
