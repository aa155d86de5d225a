"""What each command shows, as blocks that any format can draw."""
