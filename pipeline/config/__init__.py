"""From YAML to validated experiments and cells."""
