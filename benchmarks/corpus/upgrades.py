"""Old releases that an upgrade breaks, as cases for `UPGRADES/upgrades.py run --cases`. They are model-written."""

FLASK = {
    "package": "flask",
    "version": "1.1.4",
    "sha256": "0fbeb6180d383a9186d0d6ed954e0042ad9f18e0e8de088b2b419d526927d196",
    "tests": "tests/test_json.py tests/test_json_tag.py tests/test_views.py tests/test_session_interface.py",
    "skip": "-k 'not test_endpoint_override'",
    "source": "src",
}
FLASK_NEEDS = "werkzeug==1.0.1 click==7.1.2 markupsafe==2.0.1"

CASES = {
    "jinja2": {
        "package": "jinja2",
        "version": "2.11.3",
        "sha256": "a6d58433de0ae800347cab1fa3043cebbabe8baa9d29e668f1c768cb87a333c6",
        "old": "3.9 markupsafe==2.0.1",
        "new": "3.9 markupsafe==2.1.5",
        "tests": "tests/test_filters.py tests/test_runtime.py tests/test_core_tags.py",
        "source": "src",
        "fix": [
            (f"src/jinja2/{name}.py", "import soft_unicode", "import soft_str as soft_unicode")
            for name in ("filters", "runtime", "utils")
        ],
        "hidden": """
            import jinja2.utils, markupsafe
            template = jinja2.Template("{{ text|upper }}{{ 5|string }}", autoescape=True)
            assert template.render(text=markupsafe.Markup("<b>")) == "<B>5"
            assert jinja2.utils.soft_unicode(5) == "5"
        """,
    },
    "flask-with-jinja2": {
        **FLASK,
        "old": "3.9 jinja2==3.0.3",
        "new": "3.9 jinja2==3.1.6",
        "pins": f"{FLASK_NEEDS} itsdangerous==1.1.0",
        "fix": [
            (f"src/flask/{name}.py", "from jinja2 import", "from markupsafe import")
            for name in ("__init__", "json/__init__", "json/tag")
        ],
        "hidden": """
            import flask, markupsafe
            assert isinstance(flask.escape("<"), markupsafe.Markup) and flask.escape("<") == flask.Markup("&lt;")
            assert isinstance(flask.json.tojson_filter("<"), markupsafe.Markup)
        """,
    },
    "flask-with-itsdangerous": {
        **FLASK,
        "old": "3.9 itsdangerous==1.1.0",
        "new": "3.9 itsdangerous==2.1.2",
        "pins": f"{FLASK_NEEDS} jinja2==2.11.3",
        "fix": [("src/flask/json/__init__.py", "from itsdangerous import json", "import json")],
        "hidden": """
            import flask, json
            assert issubclass(flask.json.JSONEncoder, json.JSONEncoder)
            assert flask.json.dumps({"b": 1, "a": 2}) == '{"a": 2, "b": 1}'
        """,
    },
    "dateutil": {
        "package": "python-dateutil",
        "version": "2.6.1",
        "sha256": "891c38b2a02f5bb1be3e4793866c8df49c7d19baabf9c1bad62547e0b4866aca",
        "old": "3.9",
        "new": "3.10",
        "pins": "six==1.17.0",
        "tests": "dateutil/test/test_parser.py",
        "skip": "-k 'not testRandomFormat11'",
        "fix": [
            ("dateutil/parser.py", "collections.Callable", "collections.abc.Callable"),
            ("dateutil/parser.py", "import collections", "import collections.abc"),
        ],
        "hidden": """
            from dateutil.parser import parse
            for zones in ({"BRT": -10800}, lambda name, offset: -10800):
                assert parse("2020-01-01 10:00 BRT", tzinfos=zones).utcoffset().total_seconds() == -10800
        """,
    },
    "h2": {
        "package": "h2",
        "version": "3.0.1",
        "sha256": "b2962f883fa392a23cbfcc4ad03c335bcc661be0cf9627657b589f0df2206e64",
        "old": "3.9",
        "new": "3.11",
        "pins": "hyperframe==5.2.0 hpack==3.0.0 hypothesis==6.100.0",
        "tests": "test/test_priority.py test/test_closed_streams.py test/test_config.py",
        "fix": [("h2/settings.py", "collections.MutableMapping", "collections.abc.MutableMapping")],
        "hidden": """
            import h2.settings
            settings = h2.settings.Settings()
            assert settings.pop(1) == 4096 and 1 not in settings
        """,
    },
    "markdown": {
        "package": "markdown",
        "version": "3.3.3",
        "sha256": "5d9f2b5ca24bc4c7a390d22323ca4bad200368612b5aaa7796babf971d2b2f18",
        "old": "3.11",
        "new": "3.12",
        "tests": "tests/test_syntax/inline",
        "fix": [("markdown/util.py", ").get('markdown.extensions', ())", "group='markdown.extensions')")],
        "hidden": """
            import pathlib, sys, tempfile
            with tempfile.TemporaryDirectory() as folder:
                (info := pathlib.Path(folder, "extra-1.dist-info")).mkdir()
                (info / "METADATA").write_text("Name: extra")
                (info / "entry_points.txt").write_text("[markdown.extensions]\\na = a:A\\n[other]\\nb = b:B")
                sys.path.append(folder)
                import markdown.util
                assert [one.name for one in markdown.util.INSTALLED_EXTENSIONS] == ["a"]
        """,
    },
    "starlette": {
        "package": "starlette",
        "version": "0.35.1",
        "sha256": "3e2639dac3520e4f58734ed22553f950d3f3cb1001cd2eaac4d57e8cdc5f66bc",
        "old": "3.11 httpx==0.26.0",
        "new": "3.11 httpx==0.28.1",
        "pins": "anyio==4.2.0 trio==0.24.0",
        "tests": "tests/test_endpoints.py tests/test_background.py",
        "fix": [("starlette/testclient.py", "            app=self.app,\n", "")],
        "hidden": """
            from starlette.responses import PlainTextResponse
            from starlette.testclient import TestClient
            client = TestClient(PlainTextResponse("hello"), cookies={"a": "b"})
            assert (client.get("/").text, client.trust_env, client.auth) == ("hello", True, None)
        """,
    },
    "networkx": {
        "package": "networkx",
        "version": "2.5",
        "sha256": "7978955423fbc9639c10498878be59caf99b44dc304c2286162fd24b458c1602",
        "old": "3.11 numpy==1.26.4",
        "new": "3.11 numpy==2.2.6",
        "pins": "decorator==4.4.2",
        "tests": "networkx/readwrite/tests/test_gexf.py",
        "skip": "-k 'test_write_with_node_attributes or test_numpy_type or test_bool or test_specials'",
        "fix": [(f"networkx/readwrite/{name}.py", "np.float_,", "np.float64,") for name in ("gexf", "graphml")],
        "hidden": """
            from networkx.readwrite import gexf, graphml
            for types in (gexf.GEXF.types, graphml.GraphML.types):
                assert [kind.__name__ for kind, _ in types[:4]] == ["float64", "float32", "float16", "float64"]
        """,
    },
    "natsort": {
        "package": "natsort",
        "version": "6.2.1",
        "sha256": "c5944ffd2343141fa5679b17991c398e15105f3b35bb11beefe66c67e08289d5",
        "old": "3.11 setuptools==69.5.1",
        "new": "3.12",
        "pins": "hypothesis==6.100.0",
        "tests": "tests/test_natsorted_convenience.py tests/test_ns_enum.py",
        "skip": "-k 'not locale_alg'",
        "fix": [
            ("natsort/compat/fastnumbers.py", "from distutils.version import StrictVersion", ""),
            ("natsort/compat/fastnumbers.py", 'StrictVersion(fn_ver) < StrictVersion("2.0.0")', 'fn_ver[:2] == "1."'),
        ],
        "hidden": """
            import sys, types
            sys.modules["fastnumbers"] = types.SimpleNamespace(fast_float=float, fast_int=int, __version__="10.1.0")
            from natsort.compat import fastnumbers
            assert fastnumbers.fast_int is int
        """,
    },
    "tenacity": {
        "package": "tenacity",
        "version": "5.0.2",
        "sha256": "4c10be4f8fbeb1cae24b9315103d8aca3f2b1ef001d455cbb1671d3d79924be6",
        "old": "3.10",
        "new": "3.11",
        "pins": "six==1.17.0",
        "tests": "tenacity/tests/test_tenacity.py",
        "skip": "-k 'TestStopConditions or TestRetryConditions'",
        "fix": [
            ("tenacity/_asyncio.py", "@asyncio.coroutine\n    def", "async def"),
            ("tenacity/_asyncio.py", "yield from", "await"),
        ],
        "hidden": """
            import asyncio, tenacity
            calls = []

            @tenacity.retry
            async def third():
                calls.append(1)
                assert len(calls) == 3
                return "done"

            assert asyncio.run(third()) == "done"
        """,
    },
}
