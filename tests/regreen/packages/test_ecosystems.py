"""What each ecosystem reads from its files."""

import pytest

from regreen.packages.ecosystems import declared_in
from regreen.packages.interface import Declaration

POM = """\
<?xml version="1.0" encoding="ISO-8859-1"?>
<project xmlns="http://maven.example/POM/4.0.0">
  <properties><lib.version> 2.0 </lib.version></properties>
  <dependencies>
    <!-- <dependency><groupId>g</groupId><artifactId>gone</artifactId><version>1</version></dependency> -->
    <dependency>
      <exclusions><exclusion><groupId>x</groupId><artifactId>x</artifactId></exclusion></exclusions>
      <groupId>g</groupId><artifactId>lib</artifactId><version>${lib.version}</version>
    </dependency>
  </dependencies>
  <build><plugins><plugin><artifactId>p</artifactId><version><![CDATA[3]]></version></plugin></plugins></build>
</project>
"""


def test_a_pom_is_read_as_xml():
    assert declared_in("pom.xml", POM) == [Declaration("g:lib", "2.0"), Declaration("org.apache.maven.plugins:p", "3")]


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("lib", [Declaration("lib", "")]),
        ("lib[a, b] (<3, >=1.4)  # why", [Declaration("lib", "<3, >=1.4")]),
        ("lib==1.0 ; python_version < '3.9' \\", [Declaration("lib", "==1.0", is_conditional=True)]),
        ("lib ; os_name != 'nt'", [Declaration("lib", "", is_conditional=True)]),
        ("lib==1.0 --hash=sha256:ab", [Declaration("lib", "==1.0")]),
        ("lib @ https://files.example/lib.zip", []),
        ("lib>=1.*", [Declaration("lib", ">=1.*")]),
        ("-r other.txt", []),
    ],
)
def test_a_requirement_keeps_its_range_as_written(line, found):
    assert declared_in("requirements/dev.txt", line) == found
