"""What the other rooms share: options, the query, the columns of a row, results and errors."""
