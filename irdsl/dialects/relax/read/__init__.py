"""Reading Relax. Each module here adds its names under `R.`."""

from . import calls, function, types, values  # noqa: F401
