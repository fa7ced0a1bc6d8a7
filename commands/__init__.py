"""The CLI's commands, their rendering, and the embedded Temporal server."""
