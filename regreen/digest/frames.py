"""How output names a place in code."""

import re

from regreen.text.patterns import any_of

FILE = r"(?:[A-Za-z]:)?[\w./\\@+~$\[\]-]{1,240}\.[A-Za-z]\w{0,7}"
FILE_NAME = re.compile(r"(?<![\w./\\-])[\w./\\-]{1,240}?\.[a-z]{1,5}(?=[:(\s]|$)")
_LINE_NUMBER = r':\d|\(\d+,\d|", line \d|:\[\d|:line \d'  # most tools, tsc, Python, Maven, dotnet
LOCATION = re.compile(rf"(?<![\w.@+-])[\w@+-][\w.@+-]{{0,80}}\.[A-Za-z]\w{{0,7}}(?:{_LINE_NUMBER})")

# These stand above their error.
LEADING_FRAME = any_of(
    r'File "[^"]+", line \d',  # Python
    rf"{FILE}:\d+:(?: in \S+)?$",  # pytest
    rf"(?=\S*/){FILE}$",  # eslint's heading
)
# And these below it.
TRAILING_FRAME = any_of(
    r"at \S.*[\d)]$",  # Node, Java
    r"\d+: +\S+::",  # Rust
    r"(?:from|#) \S+:\d+:in ",  # Ruby
    r"\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT} .*:\d+$",  # vitest
)
# A library's code or the runtime's, rather than the project's.
FOREIGN = any_of(
    r"(?:site|dist)-packages|/lib/python\d|<frozen",
    r"node_modules|node:|\binternal/|<anonymous>\)",
    r"/rustc/|\.cargo/|\b(?:core|std|__rustc|alloc)::",
    r"/gems/|/pkg/mod/",
    r"\b(?:java\.base|java\.lang|jdk|sun|org\.(?:junit|gradle|apache\.maven|springframework)|System)[./]",
)
