"""Sizes past which input is refused."""

MB = 1 << 20

LINE_BYTES = 4 * MB
COLUMNS = 20_000
WORKBOOK_BYTES = 1024 * MB  # unpacked
WORKBOOK_CELLS = 50_000_000  # from A1 to the last used cell
SPARSE_CELLS, CELLS_PER_VALUE = 2_000_000, 20  # a larger sheet may not be emptier than that
SHEET_ROWS, CELL_CHARACTERS = 1_048_576, 32_767  # that Excel can hold
CONFIG_BYTES = 1 * MB
BASELINE_BYTES = 1024 * MB
VALUE = 1e100  # sums and products of such values still fit a float

# No limit: a table that a worksheet can hold is searched for totals and copies, as made by hand.
ROWS_READ_AHEAD = 1_100_000
