"""The report as one page. Python gathers its words and data; `page.js` makes it respond."""
