"""Users' tables, and our own versioned formats."""
