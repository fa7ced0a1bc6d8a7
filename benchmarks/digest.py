"""Is the digest linear? `./run benchmark digest [MEGABYTES]` times each kind of log at that size and at a tenth."""

import io
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable

from regreen.digest.cleaning import lines_of
from regreen.digest.log import LIMIT, digest

MAX_RATIO = 15  # for ten times the size; a quadratic digest would show 100
BLOCK_BYTES = 1_000_000


def _word(chance: random.Random) -> str:
    return "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(3, 9)))


def _test_run(chance: random.Random) -> str:
    name = f"tests/test_{_word(chance)}.py::test_{_word(chance)}"
    lines = [f"{name} PASSED [ 50%]"] * 60 + [f"INFO worker {_word(chance)} took {chance.randrange(999)} ms"] * 39
    lines.append(f"FAILED {name} - KeyError: '{_word(chance)}'")
    return "".join(f"2026-01-05T10:00:00.0000000Z {line}\n" for line in lines)


def _near_misses(chance: random.Random) -> str:
    """What makes a careless pattern backtrack."""
    return "error " + chance.choice(["a.", "a::", "_ ", "1,", "a/", " ", "'", "\x1b[", "eyJ", "://a:"]) * 2_000 + "\n"


KINDS: dict[str, Callable[[random.Random], str]] = {
    "a test run": _test_run,
    "all errors, all different": lambda chance: f"src/{_word(chance)}.ts(3,1): error TS2304: No '{_word(chance)}'.\n",
    "near misses": _near_misses,
    "one line": lambda chance: f"{_word(chance)} ",
    "binary": lambda chance: chance.randbytes(1_000).decode("latin-1"),
}


def seconds_for(piece: Callable[[random.Random], str], megabytes: int) -> float:
    chance, block = random.Random(0), bytearray()
    while len(block) < BLOCK_BYTES:
        block += piece(chance).encode("latin-1")
    with tempfile.TemporaryFile(buffering=0) as file:
        for _ in range(megabytes):
            file.write(block)
        file.seek(0)
        start = time.process_time()
        if len(digest(lines_of(io.BufferedReader(file)))) > LIMIT:
            sys.exit("The digest is too long.")
        return time.process_time() - start


def main(megabytes: int = 100) -> None:
    tenth = max(megabytes // 10, 1)
    ratios = []
    print(f"{'CPU seconds':28}{tenth:>5} MB{tenth * 10:>5} MB   ratio")
    for kind, piece in KINDS.items():
        small, large = seconds_for(piece, tenth), seconds_for(piece, tenth * 10)
        ratios.append(large / small)
        print(f"{kind:28}{small:8.2f}{large:8.2f}{ratios[-1]:8.1f}", flush=True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
    if max(ratios) > MAX_RATIO:
        sys.exit(f"A ratio is above {MAX_RATIO}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
