"""Any result as a formatted workbook."""

from logerr_cli.rendering.workbooks.contents import to_workbook

__all__ = ["to_workbook"]
