"""From the named values that readers yield to the usage table."""
