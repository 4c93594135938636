"""What-if counts: start from what was recorded, and change only what a policy changes."""
