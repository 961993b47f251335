"""Model packages: a team's R or Python code, run under bubblewrap. docs/packages.md describes them."""
