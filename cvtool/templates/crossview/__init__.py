"""The questions of `crossview`. Its templates are the YAML files in this folder."""
