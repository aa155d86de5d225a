"""A file per layout. Each turns the tables that it recognises into the long form."""
