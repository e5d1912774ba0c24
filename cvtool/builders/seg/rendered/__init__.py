"""The built-in set: street scenes from three viewpoints, in colour and in heat."""
