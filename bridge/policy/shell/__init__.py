"""What a shell line does, worked out from its text alone.

`parser` reads a strict subset of bash. `walker` follows the line with what is known of its variables and folder, and
`commands` judges each program from the tables in `programs/`. What none of them can vouch for is never a read.
"""

from bridge.policy.shell.report import PathUse, Report
from bridge.policy.shell.walker import analyse

__all__ = ["PathUse", "Report", "analyse"]
