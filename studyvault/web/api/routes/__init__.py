"""The core routes, one module for each OpenAPI tag."""
