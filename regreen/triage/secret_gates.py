"""Steps that run only if a secret is there. A run that Dependabot starts has none, skips them and passes."""

import re
from collections.abc import Mapping
from typing import Any

from regreen.packages.tree import mapping
from regreen.recipe.expressions import Unknown, as_text, resolve
from regreen.triage.conditions import KNOWN_TO_THE_RUN, NO_SECRETS, WITH_SECRETS, bare

_Table = dict[str, Any]
Bereft = Mapping[str, str | None]
"""What a value such as `env.token` is without secrets. None where a script works it out from whether there are any."""

_VALUE = re.compile(r"(?<![\w.])(?:env|inputs|steps|needs)(?:\.[\w-]+)+", re.IGNORECASE)
_SECRET = re.compile(r"\bsecrets\.(?!GITHUB_TOKEN\b)\w+", re.IGNORECASE)
_EXPANSION = re.compile(r"\$\{\{([^{}]{0,300})\}\}|\$\{(\w+)[^{}]{0,20}\}|\$(\w+)")
_ABSENT = r"""(?:-z ["']?\0|\0["']? ==? (?:""|''))"""
_PRESENT = r"""(?:-n ["']?\0|\0["']? != (?:""|'')|\[ ["']?\0["']? \])"""
_THEN = r"(?>[^\n]{0,200}?\s{0,40}\bthen\b)"
_PASSES = r"\bexit(?: 0)?[ \t]*+[;}\n].*"
_UNTIL_ELSE = r"(?:(?!\b(?:else|fi)\b).){0,2000}+"
_UNTIL_FI = r"(?:(?!\bfi\b).){0,2000}+"
_ASKS = re.compile(rf"{_ABSENT}|{_PRESENT}|\x01")
_NEVER_REACHED = re.compile(
    rf"{_ABSENT}(?:{_THEN}(?:(?!\b(?:else|fi)\b).){{0,2000}}?|[^\n]{{0,20}}?&&[^\n]{{0,200}}?){_PASSES}"
    rf"|{_PRESENT}[^\n]{{0,20}}?\|\|[^\n]{{0,200}}?{_PASSES}"
    rf"|{_PRESENT}{_THEN}{_UNTIL_ELSE}"
    rf"|{_ABSENT}{_THEN}{_UNTIL_ELSE}else\b{_UNTIL_FI}",
    re.DOTALL,
)
_MAX_SCRIPT_CHARS = 20_000


def bereft_in(kind: str, table: object, outer: Bereft) -> dict[str, str | None]:
    """`outer`, with those values of an `env`, `with` or `outputs` table that turn on a secret."""
    found = dict(outer)
    for name, written in mapping(table).items():
        key, text = f"{kind}.{name}".lower(), as_text(written)
        found.pop(key, None)
        if "${{" not in text or not (_SECRET.search(text) or _values_in(text, outer)):
            continue
        context = dict.fromkeys((*KNOWN_TO_THE_RUN, "github"), Unknown()) | {"secrets": NO_SECRETS}
        value = resolve(_filled(text, outer), context)
        if _is_worked_out(text, outer):
            found[key] = None
        elif not isinstance(value, Unknown):
            found[key] = as_text(value)
    return found


def bereft_in_workflow(document: _Table, outer: Bereft) -> dict[str, str | None]:
    """Its variables, and the outputs by which one job tells the others whether there are secrets."""
    found = bereft_in("env", document.get("env"), outer)
    for key, job in mapping(document.get("jobs")).items():
        _, inside = gated(mapping(job), found)
        outputs = bereft_in(f"needs.{key}.outputs", mapping(job).get("outputs"), inside)
        found |= {name: value for name, value in outputs.items() if name.startswith("needs.")}
    return found


def gated(job: _Table, outer: Bereft) -> tuple[_Table, Bereft]:
    """The job or action, with each step's `if` saying what it needs secrets for; and what is known at its end."""
    known, steps, written = bereft_in("env", job.get("env"), outer), [], job.get("steps")
    for step in map(mapping, written if isinstance(written, list) else ()):
        own, condition = bereft_in("env", step.get("env"), known), bare(step.get("if"))
        script = _marked(as_text(step.get("run"))[:_MAX_SCRIPT_CHARS], own)
        rest, cuts = _NEVER_REACHED.subn("\n", f"{script}\n")
        if _values_in(condition, own):
            otherwise = "false" if _is_worked_out(condition, own) else _filled(condition, own)
            steps.append(step | {"if": f"({condition}) && ({WITH_SECRETS} || ({otherwise}))"})
        elif cuts:  # as two steps: the whole script, and what is left of it without secrets
            steps += [step | {"if": f"({condition or 'true'}) && {WITH_SECRETS}"}, step | {"run": rest}]
        else:
            steps.append(step)
        if _ASKS.search(script):
            for line in script.splitlines():
                kind = "env" if "GITHUB_ENV" in line else f"steps.{as_text(step.get('id'))}.outputs"
                names = re.findall(r"""(?:echo ["']?|name=)([\w-]+)(?:=|::)""", line)
                known |= {f"{kind}.{name}".lower(): None for name in names}
    return job | {"steps": steps} if steps else job, known


def _marked(script: str, known: Bereft) -> str:
    """With `\\0` for each secret, and `\\1` for each expression that compares one."""

    def mark(found: re.Match[str]) -> str:
        expression = (found[1] or f"env.{found[2] or found[3]}").strip()
        if _SECRET.fullmatch(expression) or known.get(expression.lower()) == "":
            return "\0"
        is_about_one = _SECRET.search(expression) or _values_in(expression, known)
        return "\1" if is_about_one and (re.search("[!=]=", expression) or _is_a_flag(expression, known)) else found[0]

    return _EXPANSION.sub(mark, script)


def _is_a_flag(expression: str, known: Bereft) -> bool:
    return known.get(expression.lower(), "") in ("true", "false", None)


def _values_in(expression: str, known: Bereft) -> list[str]:
    return [name for name in _VALUE.findall(expression.lower()) if name in known]


def _is_worked_out(expression: str, known: Bereft) -> bool:
    return any(known[name] is None for name in _values_in(expression, known))


def _filled(expression: str, known: Bereft) -> str:
    def fill(found: re.Match[str]) -> str:
        value = known.get(found[0].lower())
        return found[0] if value is None else "'" + value.replace("'", "''") + "'"

    return _VALUE.sub(fill, expression)
