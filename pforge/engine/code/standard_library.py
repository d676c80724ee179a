"""What Python has removed or deprecated, and what does the same now. The successors work on every Python 3 in use."""

from __future__ import annotations

import sys

_ABSTRACT = """AsyncGenerator AsyncIterable AsyncIterator Awaitable ByteString Callable Collection Container Coroutine
Generator Hashable ItemsView Iterable Iterator KeysView Mapping MappingView MutableMapping MutableSequence MutableSet
Reversible Sequence Set Sized ValuesView"""
SUCCESSORS = {
    **{f"collections.{name}": f"collections.abc.{name}" for name in _ABSTRACT.split()},
    "asyncio.Task.current_task": "asyncio.current_task",
    "base64.decodestring": "base64.decodebytes",
    "base64.encodestring": "base64.encodebytes",
    "cgi.parse_qs": "urllib.parse.parse_qs",
    "cgi.parse_qsl": "urllib.parse.parse_qsl",
    "configparser.SafeConfigParser": "configparser.ConfigParser",
    "distutils.spawn.find_executable": "shutil.which",
    "imp.new_module": "types.ModuleType",
    "imp.reload": "importlib.reload",
    "inspect.getargspec": "inspect.getfullargspec",
    "locale.format": "locale.format_string",
    "pipes.quote": "shlex.quote",
    "threading.activeCount": "threading.active_count",
    "threading.currentThread": "threading.current_thread",
    "time.clock": "time.perf_counter",
}
# These need other arguments too: the text before the call's own argument, and that after it. `{owner}` is as written,
# and `{0}` is the name in the third place.
CALLS = {
    "cgi.escape": ("{0}(", ", quote=False)", "html.escape"),
    "datetime.datetime.utcfromtimestamp": (
        "{owner}.fromtimestamp(",
        ", {0}.utc).replace(tzinfo=None)",
        "datetime.timezone",
    ),
    "datetime.datetime.utcnow": ("{owner}.now(", "{0}.utc).replace(tzinfo=None)", "datetime.timezone"),
}
# Where a successor is not quite the same: a pattern for the files that may notice, and what to say of such a file.
CAVEATS = {
    "inspect.getargspec": (
        r"\.keywords\b|(,\s*\w+[)\]]?\s*=|\*)\s*[\w.]*getargspec\([^()]*\)(?![\[.])",
        "`getfullargspec` has more fields, and calls `keywords` `varkw`. {} may rely on the old ones.",
    ),
}
# Methods and built-in names. These are known by the name alone, so a test has to show that they are meant.
RENAMED = {
    "tostring": "tobytes", "fromstring": "frombytes", "getiterator": "iter", "readfp": "read_file",
    "isAlive": "is_alive", "iteritems": "items", "itervalues": "values", "iterkeys": "keys", "xrange": "range",
    "unicode": "str", "basestring": "str", "long": "int", "unichr": "chr", "maxint": "maxsize",
    "letters": "ascii_letters", "assertEquals": "assertEqual", "assertNotEquals": "assertNotEqual",
    "assertAlmostEquals": "assertAlmostEqual", "assertRegexpMatches": "assertRegex",
    "assertRaisesRegexp": "assertRaisesRegex", "assert_": "assertTrue",
}  # fmt: skip
_REMOVED_IN = {
    (3, 10): "formatter parser symbol",
    (3, 11): "binhex",
    (3, 12): "asynchat asyncore distutils imp smtpd",
    (3, 13): """aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap msilib nis nntplib ossaudiodev pipes sndhdr
        spwd sunau telnetlib uu xdrlib""",
}
REMOVED_MODULES = {
    name for version, names in _REMOVED_IN.items() if sys.version_info >= version for name in names.split()
}
