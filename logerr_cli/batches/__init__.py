"""What every stage needs to work on batches of rows."""
