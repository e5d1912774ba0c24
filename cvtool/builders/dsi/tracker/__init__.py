"""The tracker in a build, and its trial against labels."""
