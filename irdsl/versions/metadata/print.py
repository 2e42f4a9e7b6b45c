"""What only a metadata table can hold is printed as a reference to it."""

from irdsl.ir.opaque import Opaque
from irdsl.versions import METADATA

METADATA.prints(Opaque)(lambda p, value: p.metadata.reference(value))
