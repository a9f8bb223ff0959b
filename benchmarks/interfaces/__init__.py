"""Times every command, API call and route, on a small input and on one 100 times as large."""
