"""Maven."""

import re
from collections.abc import Iterable, Iterator
from xml.etree import ElementTree

from regreen.packages.interface import Convention, Declaration, Ecosystem, Generated, named
from regreen.packages.ranges import version_in_file

_PROPERTY = re.compile(r"\$\{[\w.-]++\}")


def _in_pom(text: str) -> Iterator[Declaration]:
    project = ElementTree.fromstring(text.lstrip())
    properties = {f"${{{name}}}": value for name, value in _values(project.iterfind(".//{*}properties/*")).items()}
    for element in project.iter():
        tags = _values(element) if element.tag.rpartition("}")[2] in ("dependency", "plugin", "parent") else {}
        if "artifactId" in tags and (version := tags.get("version")):
            group = tags.get("groupId", "org.apache.maven.plugins")
            name = _PROPERTY.sub(lambda found: properties.get(found[0], found[0]), f"{group}:{tags['artifactId']}")
            yield Declaration(name, properties.get(version, version))


def _values(elements: Iterable[ElementTree.Element]) -> dict[str, str]:
    return {element.tag.rpartition("}")[2]: (element.text or "").strip() for element in elements}


ECOSYSTEM = Ecosystem(
    name="mvn",
    manifests=named("pom.xml"),
    readers={named("pom.xml"): _in_pom},
    generated=(Generated(".mvn/wrapper/maven-wrapper.properties", r"mvnw(?:\.cmd)?|\.mvn/wrapper/maven-wrapper\.jar"),),
    project_files=("pom.xml",),
    convention=lambda *_: Convention([], ["mvn -B test"]),
    programs=("mvn", "mvnw"),
    conda_packages={"mvn": "maven", "java": "openjdk"},
    setup_actions={"setup-java": ("java", "java-version")},
    pins=lambda tree, folder: {"java": version_in_file(tree.text(folder, ".java-version"), "java")},
)
