"""The lab's pages. Each is a function from the values of its controls to what it shows."""
