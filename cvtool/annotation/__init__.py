"""Label Studio projects, pre-labels, consensus and agreement."""
