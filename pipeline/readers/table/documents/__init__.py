"""Files that are no tables, as records: nested JSON and YAML, Markdown, and HTML."""
