"""What commands print: results, reports, progress and logs."""
