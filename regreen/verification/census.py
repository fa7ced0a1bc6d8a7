"""How many cases of each test there were, in a form small enough for workflow history."""

import base64
import json
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

MAX_PACKED_CHARS = 28_000
_BUCKETS = 16_384
_VOLATILE = re.compile(r"0x[0-9a-f]{4,}|\b\d{1,9}(?:\.\d{1,9}){1,4}\b|\b(?=[a-f]{0,39}\d)[0-9a-f]{8,40}\b")


def stem(test_id: str) -> str:
    """What identifies a test from run to run: not its parameters, nor addresses, versions or times in its title."""
    path, separator, name = test_id.replace("::()", "").partition("::")
    if not separator:
        path, name = "", path
    if name.endswith("]"):
        name = name.partition("[")[0] or name
    return path + separator + _VOLATILE.sub("#", name)


def _bucket(name: str) -> str:
    return str(zlib.crc32(name.encode(errors="replace")) % _BUCKETS)


@dataclass(frozen=True)
class Census:
    """A suite too large to be packed by name is counted in hash buckets: a loss still shows, but has no name."""

    counts: Counter[str]
    is_named: bool = True

    @classmethod
    def of(cls, ids: Iterable[str]) -> Self:
        return cls(Counter(map(stem, ids)))

    @classmethod
    def unpack(cls, packed: str) -> Self:
        data = json.loads(lzma.decompress(base64.b85decode(packed))) if packed else {}
        if isinstance(data, dict):
            return cls(Counter(data))
        return cls(+Counter({str(bucket): number for bucket, number in enumerate(data)}), is_named=False)

    def pack(self) -> str:
        if not self.counts:
            return ""
        by_name = _packed(dict(sorted(self.counts.items())))
        if len(by_name) <= MAX_PACKED_CHARS:
            return by_name
        buckets = Counter(map(_bucket, self.counts.elements()))
        return _packed([buckets[str(bucket)] for bucket in range(_BUCKETS)])

    def key(self, test_id: str) -> str:
        return stem(test_id) if self.is_named else _bucket(stem(test_id))

    def missing_from(self, ids: Iterable[str]) -> Counter[str]:
        return self.counts - Counter(map(self.key, ids))

    def beyond(self, ids: list[str]) -> list[str]:
        """Those of `ids` whose test has more cases among them than here."""
        surplus = Counter(map(self.key, ids)) - self.counts
        return [test_id for test_id in ids if self.key(test_id) in surplus]


def _packed(data: Mapping[str, int] | list[int]) -> str:
    return base64.b85encode(lzma.compress(json.dumps(data, separators=(",", ":")).encode(), preset=4)).decode()
