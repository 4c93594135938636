"""The one account of expiry, renewal and pings."""
