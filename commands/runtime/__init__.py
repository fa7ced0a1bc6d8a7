"""What commands run on: settings, the Temporal connection, the embedded server and workers."""
