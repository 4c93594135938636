"""Each cache rule, once: minimums, steps, warm-up, expiry, fading, renewal and pings."""
