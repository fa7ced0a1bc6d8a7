"""Keeps credentials out of text. Every pattern opens with a literal or is bounded, so the cost is linear."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import quote, quote_plus

MASK = "***"
_SHORTEST_KNOWN = 4  # masking a shorter value would garble everything else

# Each shape is compiled alone and opens with a literal, which `re` finds far faster than any alternation.
_PROVIDER_TOKENS = tuple(
    re.compile(rf"{prefix}(?<![A-Za-z0-9]{prefix}){rest}")
    for prefix, rest in (
        ("gh[pousr]_", r"[\w-]{20,}(?:\.[\w-]{8,})*"),
        ("github_pat_", r"\w{20,}"),
        ("gl(?:pat|ptt)-", r"[\w-]{20,}"),
        ("AIza", r"[\w-]{30,}"),
        (r"ya29\.", r"[\w.-]{20,}"),
        ("GOCSPX-", r"[\w-]{20,}"),
        ("A[KS]IA", r"[A-Z0-9]{16}\b"),
        ("npm_", r"[A-Za-z0-9]{30,}"),
        ("pypi-Ag", r"[\w-]{30,}"),
        ("xox[abeprs]-", r"\d[\w-]{9,}"),
        ("sk-", r"(?<![_-]sk-)(?:(?:ant|proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
        ("sk_(?:live|test)_", r"[A-Za-z0-9]{16,}"),
        ("rk_live_", r"[A-Za-z0-9]{16,}"),
        ("hf_", r"[A-Za-z0-9]{30,}"),
        ("dckr_pat_", r"[\w-]{20,}"),
        ("do[opr]_v1_", r"[a-f0-9]{64}"),
        (r"hvs\.", r"[\w-]{24,}"),
        (r"SG\.", r"[\w-]{22}\.[\w-]{43}"),
        (r"hooks\.slack\.com/services/", r"[\w/]{20,}"),
    )
)
_JWT = re.compile(r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}")
KEY_START = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
# The body may be indented, stamped or JSON-escaped, and cut off before its end line.
_PRIVATE_KEY = re.compile(
    rf"{KEY_START.pattern}(?:(?:[^-]|-(?!----)){{40,8000}}+-----END [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----"
    r"|(?:(?:\s|\\[rn]){1,80}+[A-Za-z0-9+/=]{16,}+)++)"
)
# In these the first group is kept, and what follows it is the secret.
_USER = r"[^\s/:@'\"]{0,256}+:(?![$%]?[{(<]|\$[A-Z_]+@)"  # unless a placeholder follows
_URL_LOGIN = re.compile(rf"(://{_USER}|://(?=\w{{32,256}}@))[^\s/'\"]{{1,2048}}(?=@)")
_PARAMETER_NAMES = (
    r"sig|jwt|key|api[-_]?key|(?:[a-z]{1,12}_)?(?:token|secret|password)"
    r"|(?:x-[a-z]{3,4}-)?(?:signature|credential|security-token)"
)
_URL_PARAMETER = re.compile(rf"([?&](?i:amp;)?(?i:{_PARAMETER_NAMES})=)[\w%.~+/=-]{{8,}}")
_HEADER_NAME = r"(?:authorization|api-key|auth-token|private-token|cookie)['\"]?\s{0,4}[:=]\s{0,4}b?['\"]?"
_HEADER_VALUE = r"(?=[\w.~+/=-]{0,63}[\d=])[\w.~+/=-]{12,}+(?![(\[])"
_HEADER = re.compile(rf"({_HEADER_NAME}(?:(?:basic|bearer|token) )?|bearer ){_HEADER_VALUE}", re.IGNORECASE)
_BASIC_LOGIN = re.compile(r"(: ['\"]?[Bb]asic )(?![a-z]+\b)[A-Za-z0-9+/]{12,}+=*")
_SECRET_NAMES = (
    r"TOKEN|SECRET|PASSWORD|PASSWD|(?:API|ACCESS|SECRET|PRIVATE)_?KEY"
    r"|_authToken|_auth|_password|_access_key|AccountKey|--password|--token"
)
# It has a digit, and is no attribute, path, call or subscript.
_SECRET_VALUE = r"(?=[\w.~+/-]{0,63}\d)(?![a-z_]+\.[a-z_]|/)[\w.~+/=!@#%^-]{8,}+(?![(\[])"
_ASSIGNMENT = re.compile(rf"((?:{_SECRET_NAMES})(?:=|: )['\"]?){_SECRET_VALUE}")
_LABELLED = (_URL_LOGIN, _URL_PARAMETER, _HEADER, _BASIC_LOGIN, _ASSIGNMENT)


def redact(text: str, known: Iterable[str] = ()) -> str:
    """Masks the `known` secrets in their usual encodings, and whatever else looks like a credential."""
    for spelling in _all_spellings(tuple(known)):
        text = text.replace(spelling, MASK)
    for shape in (_PRIVATE_KEY, *_PROVIDER_TOKENS, _JWT):
        text = shape.sub(MASK, text)
    for shape in _LABELLED:
        text = shape.sub(rf"\1{MASK}", text)
    return text


def find_credentials(text: str) -> Iterator[re.Match[str]]:
    """Only the shapes that can hardly be anything else, unlike a test's made-up password or JWT."""
    for shape in (_PRIVATE_KEY, *_PROVIDER_TOKENS):
        yield from shape.finditer(text)


@lru_cache(maxsize=8)
def _all_spellings(known: tuple[str, ...]) -> list[str]:
    secrets = (secret.strip() for secret in known)
    spellings = {spelling for secret in secrets if len(secret) >= _SHORTEST_KNOWN for spelling in _spellings(secret)}
    return sorted(spellings, key=len, reverse=True)


def _spellings(secret: str) -> Iterator[str]:
    raw = secret.encode(errors="replace")
    yield from (secret, quote(raw, safe=""), quote_plus(raw), json.dumps(secret)[1:-1], raw.hex())
    yield from (line.strip() for line in secret.splitlines() if len(line.strip()) >= 16 and "-----" not in line)
    # Inside a longer base64 text, such as a Basic header, the secret can start at any of three offsets.
    for offset in range(3):
        whole_groups = raw[offset : len(raw) - (len(raw) - offset) % 3]
        if len(whole_groups) >= 6:
            yield from (base64.b64encode(whole_groups).decode(), base64.urlsafe_b64encode(whole_groups).decode())
