"""What keeps the rules of a device or a system that the tests do not have."""
