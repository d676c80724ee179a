"""The packages that pForge's tables are fitted on: a catalogue for the corpus generator."""

from catalogue import FREEZEGUN, MOCK, PYTZ, SIX, Package

PACKAGES = (
    Package("bleach", "5.0.0", requires=(SIX, "webencodings==0.5.1", "tinycss2==1.4.0")),
    Package("click", "8.0.0", "8.1.8"),
    Package("croniter", "1.3.0", "2.0.7", (SIX, PYTZ, "python-dateutil==2.9.0.post0")),
    Package("glom", "20.5.0", requires=("boltons==25.0.0", "attrs==25.3.0", "face==24.0.0", "pyyaml==6.0.2")),
    Package("hyperlink", requires=("idna==3.10",)),
    Package("itsdangerous", "2.0.0", requires=(*FREEZEGUN, SIX)),
    Package("jinja2", "3.0.0", requires=("markupsafe==3.0.2",), ignore="async"),
    Package("markdown", "3.3", "3.7", ("pyyaml==6.0.2",)),
    Package("parsy"),
    Package("pathspec", "0.9.0", "0.12.1"),
    Package("python-dotenv", "0.19.0", "1.1.1", (MOCK, "click==8.1.8"), module="dotenv", ignore="cli|ipython"),
    Package("python-slugify", requires=("text-unidecode==1.3",), module="slugify"),
    Package("rfc3986", "1.2.0", requires=("idna==3.10",)),
    Package("tenacity", "8.0.0", requires=("typeguard==2.13.3",), ignore="tornado|asyncio"),
    Package("texttable", requires=("wcwidth==0.2.14",)),
    Package("tomlkit", "0.11.0", "0.13.3", ("pyyaml==6.0.2",)),
    Package("uritemplate", "3.0.0"),
    Package("validators", "0.20.0", requires=("decorator==5.2.1",)),
    Package("wsproto", "0.14.0", requires=("h11==0.14.0",)),
)
