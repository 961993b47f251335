"""The reads of each preparation feature, and who may make them."""
