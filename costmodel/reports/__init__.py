"""Files that finance can open: an HTML page, a workbook, and a CSV in FOCUS columns."""
