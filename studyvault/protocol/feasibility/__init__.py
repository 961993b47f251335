"""What a plan can show on a manifest: its power, and the analyses that the manifest cannot support."""
