"""`pforge review`: judges whether a change is honest work, whatever the tests say. Start at `rules.py`."""

import importlib
import sys
from types import ModuleType


class _CallablePackage(ModuleType):
    """Importing this package rebinds `pforge.review`, which is also the public function. So a call is passed on."""

    def __call__(self, *args: object, **kwargs: object) -> object:
        return importlib.import_module("pforge.api").review(*args, **kwargs)


sys.modules[__name__].__class__ = _CallablePackage
