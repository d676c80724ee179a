"""The packages that pForge is measured on: a catalogue for the corpus generator.

Nothing is fitted on these. Whoever studies one of their misses moves that package to `learning.py`.
"""

from catalogue import MOCK, PYTZ, SIX, Package

DATEUTIL = "python-dateutil==2.9.0.post0"
FLASK = ("werkzeug==3.1.3", "jinja2==3.1.6", "markupsafe==3.0.2", "itsdangerous==2.2.0", "click==8.1.8")

PACKAGES = (
    Package("beautifulsoup4", "4.11.0", "4.13.5", ("soupsieve==2.7", "typing-extensions==4.14.1"), module="bs4"),
    Package("dacite", "1.5.0"),
    Package("flask", "3.0.0", "3.1.2", (*FLASK, "blinker==1.9.0"), ignore="cli|async"),
    Package("icalendar", "4.0.7", "5.0.13", (DATEUTIL, SIX, PYTZ), ignore="hypothesis"),
    Package("idna", "3.0", ignore="uts46"),
    Package("inflection", "0.3.0"),
    Package("jmespath", "0.9.0", ignore="hypothesis"),
    Package("oauthlib", "3.1.0", requires=("blinker==1.9.0", MOCK), ignore="signatures|openid|service_app|signals"),
    Package("parso", "0.7.0", ignore="python_errors|diff_parser|cache"),
    Package("prettytable", "3.0.0", requires=("wcwidth==0.2.14", "pytest-lazy-fixtures==1.1.4")),
    Package("pyjwt", "2.0.0", module="jwt", ignore="jwks_client"),
    Package("pyrsistent", "0.17.3", requires=(SIX, "typing-extensions==4.14.1"), ignore="hypothesis|memory"),
    Package("python-dateutil", "2.7.0", "2.8.2", (SIX, "freezegun==1.5.5"), module="dateutil", ignore="property|tz"),
    Package("soupsieve", "2.2", "2.7", ("beautifulsoup4==4.12.3",)),
    Package("xmltodict", "0.12.0"),
)
