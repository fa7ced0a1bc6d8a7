"""Which commands, actions and names stand for building or testing a project. What is unknown proves nothing."""

import re

from regreen.recipe.commands import Role, invocations, role_of, split

_EXPRESSION = re.compile(r"\$\{\{.{0,2000}?\}\}", re.DOTALL)


def _words(listed: str) -> re.Pattern[str]:
    """Any of these, with no letter next to it."""
    return re.compile(rf"(?<![a-z])(?:{'|'.join(listed.split())})(?![a-z])", re.IGNORECASE)


_TESTING = _words(r"(?!latest|attest)\w{0,8}tests? testing testsuite r?specs? e2e")
_BUILDING = _words("build(?:s|ing)? compile ci")
_CHORES = _words(r"""
    (?:auto)?label\w* triage (?:auto)?assign\w* cla(?:assistant)? dco sign.?off stale greet\w* welcome milestone
    (?:auto)?approv\w* review\w* title commitlint commits? semantic conventional change(?:log|set)s?
    towncrier danger notif\w* slack comment backport dependabot renovate wip drafter cleanup
    autofix auto.?merge\w* mergify
    actionlint markdown\w* yamllint spell\w* c(?:ode)?spell typos vale lychee links? licen[sc]\w* reuse
    codeql security \w*scan\w* audit \w*vuln\w* snyk trivy semgrep sonar\w* zizmor scorecard gitleaks trufflehog bandit
    grype osv fossa gosec checkov tfsec brakeman safety deny sbom owasp cyclonedx codecov coveralls codacy
""")
_SHIPPING = _words(r"releas\w* deploy\w* publish\w* upload\w* preview")
_SHIPPING_ACTION = re.compile(r"releas|deploy|publish|gh-pages|changesets/|wrangler|vercel|netlify|(?:tofu|form)-apply")
_SHIPPING_COMMAND = re.compile(
    r"""\b(?: publish\w* | deploy | push | semantic-release | goreleaser | twine\ upload | s3\ (?:sync|cp) | vercel
    | netlify | (?:kubectl|terraform|tofu)\ apply | helm\ upgrade | pulumi\ up
    | (?:gh|run|make|just|task|yarn|pnpm|rake)\ release )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_SHIPPING_STEP = re.compile(
    r"(?i)(?:^|\band |& )(?:deploy|publish|push|release)\b(?!.*(?:result|report|coverage|build))"
)
_PLUMBING = _words(r"""
    set.?up prepare pre init matrix changes changed detect filter skip cancel gate status success results? summary
    green tide hold coverage report\w* metadata docs? documentation
""")
_STACKS = _words(r"""
    \w*lint\w* checks? verify validate validation qa quality integration unit static tox nox pre-commit phpunit phpstan
    python node(?:js)? npm go(?:lang)? rust cargo java maven gradle dotnet ruby php swift elixir docker terraform helm
""")

_PROJECT_TOOLS = re.compile(
    r"""(?: g?make | just | task | mage | rake | invoke | tox | nox | hatch | pre-commit | prek | nx | turbo
    | mvnw? | gradlew? | sbt | mill | ant | lein | clojure | bazel(?:isk)? | pants | earthly | dagger | cake | nuke
    | cmake | ctest | meson | ninja | scons | msbuild | xcodebuild | xcrun | fastlane | gcc | clang | rebar3
    | tsc | eslint | biome | oxlint | vite | next | webpack | playwright | cypress | mypy | pyright | ruff | flake8
    | pylint | build | maturin | cibuildwheel | rspec | rubocop | phpunit | pest | phpstan | psalm | golangci-lint
    | staticcheck | gotestsum | molecule | ansible-playbook | ansible-lint | ct | tflint | bats | julia | R | Rscript
    | ginkgo | behave | prove | busted | Invoke-Pester | (?:ng|astro|nuxt|gatsby|docusaurus)\ build
    | hugo | jekyll | mkdocs | sphinx-build | nix-build
    | (?:uv|poetry|pdm|pipenv|pixi|rye|mise|conda)\ (?:run|build) | bundle\ exec | dotnet\ (?:cake|make|nuke|fake)
    | composer\ (?!install|update|req)\w
    | (?:npm|pnpm|yarn|bun|deno)(?:\ -\S+(?:\ [^\s-]\S*(?=\ ))?)*
      \ (?:run|run-script|exec|task|build|lint|check|typ|verify|validate)
    | (?:cargo|cross|go|dotnet|mix|dart|flutter|swift|cabal|stack|zig|nix|dune|gleam)(?:\ [+-]\S+)*
      \ (?:hack\ |flake\ )? (?:build|check|vet|clippy|run|compile|analyze|pack|bench|nextest|llvm-cov|tarpaulin|xtask)
    | (?:docker|podman)(?:[\ -]compose|\ buildx)?(?:\ -\S+(?:\ \S+)?)*\ (?:build|bake|up) | docker[\ -]compose\ .*run
    | (?:terraform|tofu|terragrunt)(?:\ -\S+)*\ (?:validate|plan) | helm\ (?:lint|template|unittest)
    | kustomize\ build
    )(?:\.exe|\.bat|\.cmd)?(?:(?<=\ \w)|(?<=typ)|(?![\w.-]))""",
    re.VERBOSE,
)
# A file of the repository. Those under .github are about GitHub, unless their name says otherwise.
_PROJECT_SCRIPT = re.compile(
    r"""^\s*(?:\w+=\S*\s+)*(?:(?:bash|sh|pwsh|python[\d.]*|node|ruby|php)\s+(?:-\w+\s+)?(?=[\w./-]+\.\w)
    | (?=\.[/\\]|\w[\w-]*/))(?!(?:\./)?\.github/|[\w./]*(?:gradlew|mvnw)\s)[\w./\\-]+""",
    re.VERBOSE | re.MULTILINE,
)
_OPTION = re.compile(r"\s-\S*")
_ASKS_ABOUT_ITSELF = re.compile(r"\s--?(?:version|help)(?:\s|$)")
_PREPARES = _words("install setup bootstrap deps dependencies clean update download fmt format prettier outdated help")
_ONLY_REPORTS = re.compile(
    r"(?i)(?:mvnw?|gradlew?)(?: clean| \S*dependenc\S*)+$|\bcoverage (?:report|combine|xml|html)\b|test-reporter"
)
# A build tool takes several goals at once, such as `verify sonar:sonar`.
_BUILD_GOAL = re.compile(r"(?:g?make|mvnw?|gradlew?)\s(?:.*\s)?(?:build|check|verify|package)(?:\s|$)")
_NEXT_WORD = re.compile(r"(?<=[a-z])(?=[A-Z])")  # in camel case
_CHECKS = _words("build check verify lint mvnw? gradlew?")  # Maven's and Gradle's `install` builds and tests
_FAILURE_IGNORED = re.compile(r"\|\|\s*(?:true|:|exit 0|echo\b[^\n;&]*)\s*$")
_ALL_FAILURES_IGNORED = re.compile(r"\bset \+e\b(?!.*\b(?:set -e|exit [^0])).*\bexit 0\s*$", re.DOTALL)
_BUILD_ACTIONS = re.compile(
    r"""^(?: docker/(?:build-push|bake)-action | actions-rs/(?:cargo|clippy-check) | cypress-io/github-action
    | pre-commit/action | j178/prek-action | pypa/cibuildwheel | pyo3/maturin-action | goreleaser/goreleaser-action
    | golangci/golangci-lint-action | dominikh/staticcheck-action | r-lib/actions/check-r-package | withastro/action
    | julia-actions/julia-(?:runtest|buildpkg) | lukka/run-cmake | houseabsolute/actions-rust-cross | dagger/dagger-.*
    | dflook/(?:terraform|tofu)-(?:validate|plan) | php-actions/php(?:unit|stan) | mxcl/xcodebuild | devcontainers/ci
    | ansible/ansible-lint | laminas/laminas-continuous-integration-action | .*/pre-commit )$""",
    re.VERBOSE,
)
_NOT_A_BUILD_ACTION = _words(r"set.?up install\w* cache report\w* results? summary attest\w* wait download subaction")


def tells_of_tests(name: str) -> bool:
    return bool(_TESTING.search(name))


def is_chore(name: str) -> bool:
    """By the name of a job or a script: labelling, signing off, reviewing, scanning."""
    return bool(_CHORES.search(name)) and not tells_of_tests(name) and not re.search(r"(?i)pre-commit", name)


def is_shipping(name: str) -> bool:
    """A release or a deployment. `Build and deploy` is one too."""
    return bool(_SHIPPING.search(name))


def ships(name: str, action: str, script: str) -> bool:
    """Whether a step may release or deploy. A doubt counts, since all that it costs is a re-run."""
    by_action = _SHIPPING_ACTION.search(action) and "result" not in action
    return bool(by_action or _SHIPPING_STEP.search(name) or _SHIPPING_COMMAND.search(script))


def may_be_a_build(name: str) -> bool:
    """For a job whose steps cannot be read."""
    is_other = _CHORES.search(name.replace("pre-commit", "")) or _SHIPPING.search(name) or _PLUMBING.search(name)
    is_build = tells_of_tests(name) or re.search(r"(?i)\bbuild|pre-commit", name)
    return not is_other or (bool(is_build) and not is_chore(name) and not re.search(r"(?i)result|report|matrix", name))


def tells_of_a_build(name: str) -> bool:
    return any(words.search(name) for words in (_TESTING, _BUILDING, _STACKS))


def runs_the_project(script: str) -> bool:
    """Whether the script fails if the project's tests, build or code checks do."""
    return any(map(_is_projects_own, _commands(script)))


def runs_tests(script: str) -> bool:
    return any(role_of(command) is Role.TEST and _is_projects_own(command) for command in _commands(script))


def is_build_action(name: str) -> bool:
    """`name` is in lower case, without its version."""
    what = name.partition("/")[2]
    is_named_so = tells_of_tests(what) or re.search(r"(?<![a-z])build(?![a-z])", what)
    is_other = _NOT_A_BUILD_ACTION.search(what) or _CHORES.search(name) or is_shipping(what) or "gradle-build" in what
    return bool(_BUILD_ACTIONS.match(name) or (is_named_so and not is_other))


def _commands(script: str) -> list[str]:
    binding = _ALL_FAILURES_IGNORED.sub("", _EXPRESSION.sub("x", script))
    return [command for command in split(binding) if not _FAILURE_IGNORED.search(command)]


def _is_projects_own(command: str) -> bool:
    scripts = (found[0] for found in _PROJECT_SCRIPT.finditer(command))
    as_anyone = (call.removeprefix("sudo ") for call in invocations(command))
    calls = (call for call in as_anyone if _PROJECT_TOOLS.match(call) or role_of(call) is Role.TEST)
    return any(map(_is_a_check, (*scripts, *calls)))


def _is_a_check(call: str) -> bool:
    words = _OPTION.sub("", call)
    only_prepares = _PREPARES.search(words) and not (_CHECKS.search(words) or tells_of_tests(words))
    ships = role_of(call) is Role.PUBLISH and not call.startswith(("helm lint", "helm template", "helm unittest"))
    is_other = is_chore(_NEXT_WORD.sub(" ", words)) or _ONLY_REPORTS.search(words) or _ASKS_ABOUT_ITSELF.search(call)
    return bool(_BUILD_GOAL.match(words)) or not (only_prepares or ships or is_other)
