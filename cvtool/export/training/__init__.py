"""Training data from `crossview`: supervised examples, and prompts for reinforcement learning."""
