"""Made-up registries, for the tests of code that reads their addresses from lock files."""

from hypothesis import strategies as st

_addresses = st.from_regex(r"https://[a-z][a-z0-9-]{0,10}\.example", fullmatch=True)
two_registries = st.lists(_addresses, min_size=2, max_size=2, unique=True)
