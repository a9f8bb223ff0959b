"""Reports stages to other tools. Each module has `report(event, receipt)`, and its own client."""
