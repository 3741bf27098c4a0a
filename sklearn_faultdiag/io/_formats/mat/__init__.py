"""MATLAB files: arrays, also inside structs and cells, and tables and timetables."""

import re

from ..._contents import Contents, Format, Source
from ..._variables.channels import variable_channels
from . import version5, version73
from .testlab import merge_testlab_structs

_VERSION_73_MARKS = b"\0\2IM", b"\2\0MI"


def read(source: Source) -> Contents:
    """List the variables under the names that MATLAB would use: ``run(2).signal``."""
    start = source.file.read(128)
    is_hdf5 = start.startswith(b"MATLAB 7.3") or start[124:] in _VERSION_73_MARKS
    version = version73 if is_hdf5 else version5
    variables = merge_testlab_structs(version.list_variables(source, start))
    return variable_channels(variables, source.choice)


FORMAT = Format("mat", (".mat",), read, re.compile(rb"MATLAB (?:5\.0|7\.3)"))
