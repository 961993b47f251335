"""The checks of a scan. Each returns `Evidence`, which `scans.evidence` turns into findings."""
