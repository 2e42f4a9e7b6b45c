"""The dialects that come with irdsl."""
